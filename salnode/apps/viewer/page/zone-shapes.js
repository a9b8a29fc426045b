// Zones as lists of corners, each [x, y] in shares of the frame.

export function rectangleBetween([left, top], [right, bottom]) {
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

/** The zones of a camera's table of settings. `old` tells the server which is meant: a name, or an unnamed rectangle. */
export function zonesIn({ zones = {}, ignore = [] }) {
  const rectangles = ignore.map(([x, y, width, height]) => ({
    old: [x, y, width, height],
    name: "",
    action: "ignore",
    kinds: [],
    min_inside_s: 0,
    points: rectangleBetween([x, y], [Math.min(1, x + width), Math.min(1, y + height)]),
  }));
  return [...Object.entries(zones).map(([name, zone]) => ({ old: name, name, ...zone })), ...rectangles];
}

/** [left, top, right, bottom]. */
export function boundsOf(points) {
  const [across, down] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...across), Math.min(...down), Math.max(...across), Math.max(...down)];
}

/** Where a new corner belongs in a polygon: on the side that it lengthens least. */
export function placeFor(points, [x, y]) {
  const detours = points.map(([fromX, fromY], at) => {
    const [toX, toY] = points[(at + 1) % points.length];
    return Math.hypot(x - fromX, y - fromY) + Math.hypot(x - toX, y - toY) - Math.hypot(toX - fromX, toY - fromY);
  });
  return detours.indexOf(Math.min(...detours)) + 1;
}
