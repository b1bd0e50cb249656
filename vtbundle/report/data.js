"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function decode(base64, Kind) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Kind(bytes.buffer);
}

const points = decode(data.points, Int16Array), perFrame = points.length / data.count;
const doubtful = new Set(data.doubtful), untraced = new Set(data.untraced);
const timeOf = (frame) => (data.times ? data.times[frame] : (frame * data.stride) / 25);

// The last frame that begins by this time.
function frameAt(time) {
  let low = 0, high = data.count - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (timeOf(middle) <= time) low = middle; else high = middle - 1;
  }
  return low;
}

for (const measure of data.measures) measure.values = decode(measure.values, Float32Array);
for (const entry of [...data.contours, ...data.landmarks, ...data.measures]) entry.doubts = decode(entry.doubts, Uint8Array);
const inDoubt = ({ doubts }, frame) => Boolean(doubts[frame >> 3] & (1 << (frame & 7)));
const shown = () => data.measures.filter((measure) => measure.box.checked);
const digits = ({ unit }) => (unit ? 1 : 2);
const worded = (measure, frame) =>
  Number.isNaN(measure.values[frame]) ? "–" : `${measure.values[frame].toFixed(digits(measure)).replace(/^-(?=[0.]+$)/, "")} ${measure.unit}${inDoubt(measure, frame) ? " ?" : ""}`;
