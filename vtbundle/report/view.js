// The scan with its overlay.
const canvas = byId("view"), pen = canvas.getContext("2d");
const [rows, columns] = data.shape;
let left, above, zoom;

function frameView() {
  const [x, y, width, height] = byId("closer").checked && data.closeUp ? data.closeUp : [0, 0, columns, rows];
  [left, above, zoom] = [x, y, 1200 / Math.max(width, height * data.aspect)];
  canvas.width = Math.round(width * zoom);
  canvas.height = Math.round(height * data.aspect * zoom);
}

// Points count from the centre of the first pixel, and the canvas from its corner.
function line(frame, [start, count]) {
  return Array.from({ length: count }, (_, i) => {
    const [x, y] = points.subarray(frame * perFrame + 2 * (start + i));
    if (x === data.missing || y === data.missing) return null;
    return [(x * data.step + 0.5 - left) * zoom, (y * data.step + 0.5 - above) * zoom * data.aspect];
  });
}

function stroke(path, colour, width) {
  pen.beginPath();
  path.forEach((at, i) => at && pen[path[i - 1] ? "lineTo" : "moveTo"](...at));
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round", lineCap: "round" });
  pen.stroke();
}

function dot(at, colour) {
  Object.assign(pen, { lineWidth: 3, strokeStyle: "#000", fillStyle: colour });
  pen.beginPath();
  pen.arc(...at, 5, 0, 2 * Math.PI);
  pen.stroke();
  pen.fill();
}

function label(words, x, y, colour, size) {
  Object.assign(pen, { font: `${size}px system-ui`, lineWidth: 5, strokeStyle: "#000", fillStyle: colour });
  pen.strokeText(words, x, y);
  pen.fillText(words, x, y);
}

// The names of the measures stand at both sides, in the order of their heights. On the side that the
// face fills, they stand beneath it.
function drawRulers(frame) {
  const rulers = shown()
    .filter((measure) => measure.line && !Number.isNaN(measure.values[frame]))
    .map((measure) => ({ measure, path: line(frame, measure.line).filter(Boolean) }))
    .filter(({ path }) => path.length)
    .map((ruler) => {
      const [a, b] = [ruler.path[(ruler.path.length - 1) >> 1], ruler.path[ruler.path.length >> 1]];
      return { ...ruler, x: (a[0] + b[0]) / 2, y: (a[1] + b[1]) / 2 };
    })
    .sort((a, b) => a.y - b.y);
  const middle = rulers.reduce((sum, { x }) => sum + x, 0) / rulers.length;
  const sideOf = ({ x }) => (x < middle ? "left" : "right"), crowded = middle < canvas.width / 2 ? "left" : "right";
  const free = { left: 0, right: 0 };
  free[crowded] = canvas.height - 66 * rulers.filter((ruler) => sideOf(ruler) === crowded).length - 50;
  for (const { measure, path, x, y } of rulers) {
    const side = sideOf({ x }), edge = side === "left" ? 16 : canvas.width - 16;
    const height = (free[side] = Math.max(Math.min(y - 110, canvas.height / 2), free[side] + 66));
    pen.font = "23px system-ui";
    const width = pen.measureText(measure.name).width + 8;
    stroke([[x, y], [side === "left" ? edge + width : edge - width, height - 8]], "#fff7", 1.5);
    stroke(path, "#000", 8);
    stroke(path, measure.colour, 4);
    for (const end of [path[0], path.at(-1)]) dot(end, measure.colour);
    pen.textAlign = side;
    label(measure.name, edge, height, measure.colour, 23);
    label(worded(measure, frame), edge, height + 28, "#fff", 25);
  }
  pen.textAlign = "left";
}

function drawOverlay(frame) {
  for (const contour of byId("contours").checked ? data.contours : []) {
    pen.setLineDash(inDoubt(contour, frame) ? [10, 12] : []);
    stroke(line(frame, contour.at), contour.colour, 4);
  }
  pen.setLineDash([]);
  if (byId("centreline").checked) stroke(line(frame, data.centreline), "#fffa", 2.5);
  for (const landmark of byId("landmarks").checked ? data.landmarks : []) {
    const [place] = line(frame, landmark.at);
    if (place) dot(place, inDoubt(landmark, frame) ? AMBER : "#fff");
    if (place && byId("names").checked) label(landmark.name, place[0] + 8, place[1] - 8, "#fff", 20);
  }
  if (byId("rulers").checked) drawRulers(frame);
  if (untraced.has(frame)) label("This frame is not traced", 24, 56, "#fff", 36);
  else if (doubtful.has(frame)) label(warning(frame), 24, 56, AMBER, 36);
}

function warning(frame) {
  const parts = [...data.contours, ...data.landmarks].filter((part) => part.named && inDoubt(part, frame));
  const names = parts.map(({ name }) => name.replace("_", " "));
  if (names.length > 4) names.splice(3, Infinity, `${names.length - 3} more`);
  return `Doubtful: ${names.join(", ")}`;
}

function drawView(frame, sheets) {
  pen.clearRect(0, 0, canvas.width, canvas.height);
  const sheet = sheets[Math.floor(frame / data.perSheet)], tile = frame % data.perSheet;
  if (sheet?.complete) {
    const [width, height] = data.tile, tall = zoom * data.aspect;
    const from = [width * (tile % data.across), height * Math.floor(tile / data.across), width, height];
    pen.imageSmoothingQuality = "high";
    pen.drawImage(sheet, ...from, -left * zoom, -above * tall, columns * zoom, rows * tall);
  }
  drawOverlay(frame);
}
