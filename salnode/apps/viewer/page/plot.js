// A camera's last minute: frame rate and age as lines, drops as bars, each on its own scale from zero.

export const PLOT_SECONDS = 60;

export function drawPlot(canvas, history) {
  const unit = devicePixelRatio;
  const { width, height } = Object.assign(canvas, { width: canvas.clientWidth * unit, height: canvas.clientHeight * unit });
  const context = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  const step = width / Math.max(history.length - 1, 10);
  const points = (figure, share) => {
    const most = Math.max(1, ...history.map((second) => second[figure] ?? 0));
    return history.map((second, index) => [
      width - (history.length - 1 - index) * step,
      height - unit - ((second[figure] ?? 0) / most) * share * height,
    ]);
  };

  context.fillStyle = style.getPropertyValue("--bad");
  for (const [x, y] of points("drops", 0.5)) context.fillRect(x - step, y, step * 0.8, height - unit - y);
  for (const [figure, colour, share] of [["age_ms", "--cool", 0.5], ["fps", "--good", 0.82]]) {
    Object.assign(context, { strokeStyle: style.getPropertyValue(colour), lineWidth: 1.5 * unit, lineJoin: "round" });
    context.beginPath();
    for (const point of points(figure, share)) context.lineTo(...point);
    context.stroke();
  }
}
