// The overlay's colours, as [red, green, blue].

const TRACKS = [
  [255, 194, 71], [86, 214, 255], [255, 128, 191], [126, 231, 135],
  [187, 154, 255], [255, 150, 102], [94, 234, 212], [226, 232, 110],
];
const HEAT = [[8, 6, 30], [86, 22, 110], [188, 55, 84], [249, 142, 9], [252, 255, 164]];

export const trackColour = (id) => TRACKS[id % TRACKS.length];
export const css = (colour, alpha = 1) => `rgb(${colour.join(" ")} / ${alpha})`;
export const HEAT_GRADIENT = `linear-gradient(90deg, ${HEAT.map((colour) => css(colour)).join(", ")})`;

/** From dark at 0 to bright at 1. */
export function heatColour(value) {
  const at = Math.max(0, Math.min(1, value)) * (HEAT.length - 1);
  const below = Math.min(Math.floor(at), HEAT.length - 2);
  return HEAT[below].map((low, channel) => low + (HEAT[below + 1][channel] - low) * (at - below));
}

/** The a* and b* of an sRGB colour, in CIE L*a*b* under D65. */
export function labChroma(colour) {
  const linear = colour.map((value) => (value > 10.31 ? ((value / 255 + 0.055) / 1.055) ** 2.4 : value / 255 / 12.92));
  const [x, y, z] = [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]]
    .map((row) => row.reduce((sum, share, channel) => sum + share * linear[channel], 0))
    .map((value) => (value > 0.008856 ? Math.cbrt(value) : 7.787 * value + 16 / 116));
  return [500 * (x - y), 200 * (y - z)];
}
