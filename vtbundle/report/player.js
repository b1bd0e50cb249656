"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const COLOURS = {
  nose: "#8ecae6", upper_lip: "#ff6b8b", palate: "#ffd166", velum: "#4cc9f0",
  nasal_cavity: "#9d8df1", trachea: "#b5c99a", jaw: "#f4a261", lower_lip: "#ff8fe0",
  incisor: "#5e9bff", tongue: "#ff4d4d", epiglottis: "#f7f052", pharynx: "#3ddc84",
};

const text = atob(data.points);
const bytes = new Uint8Array(text.length);
for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
const points = new Int16Array(bytes.buffer);
const perFrame = points.length / data.count;
const doubtful = new Set(data.doubtful);

const canvas = byId("view"), slider = byId("frame"), pen = canvas.getContext("2d");
const [rows, columns] = data.shape;
const zoom = 1200 / Math.max(columns, rows * data.aspect);
canvas.width = Math.round(columns * zoom);
canvas.height = Math.round(rows * data.aspect * zoom);
const sheets = data.sheets.map((src) => Object.assign(new Image(), { src, onload: draw }));

// Points count from the centre of the first pixel, and the canvas from its corner.
function point(frame, index) {
  const x = points[frame * perFrame + 2 * index], y = points[frame * perFrame + 2 * index + 1];
  if (x === data.missing || y === data.missing) return null;
  return [(x * data.unit + 0.5) * zoom, (y * data.unit + 0.5) * zoom * data.aspect];
}

function label(words, x, y) {
  pen.strokeText(words, x, y);
  pen.fillText(words, x, y);
}

function drawOverlay(frame) {
  let index = 0;
  Object.assign(pen, { lineWidth: 4, lineJoin: "round", lineCap: "round" });
  for (const [name, count] of data.contours) {
    pen.beginPath();
    for (let i = 0, previous = null; i < count; i++) {
      const at = point(frame, index++);
      if (at) pen[previous ? "lineTo" : "moveTo"](...at);
      previous = at;
    }
    pen.strokeStyle = COLOURS[name];
    if (byId("contours").checked) pen.stroke();
  }
  Object.assign(pen, { lineWidth: 3, strokeStyle: "#000", fillStyle: "#fff", font: "20px sans-serif" });
  for (const name of data.landmarks) {
    const at = point(frame, index++);
    if (!at || !byId("landmarks").checked) continue;
    pen.beginPath();
    pen.arc(...at, 5, 0, 2 * Math.PI);
    pen.stroke();
    pen.fill();
    if (byId("names").checked) label(name, at[0] + 8, at[1] - 8);
  }
  if (points.subarray(frame * perFrame, (frame + 1) * perFrame).every((v) => v === data.missing)) {
    pen.font = "36px sans-serif";
    label("This frame could not be traced", 24, 56);
  } else if (doubtful.has(frame)) {
    Object.assign(pen, { font: "36px sans-serif", fillStyle: "#ffb020" });
    label("Doubtful: check this frame", 24, 56);
  }
}

function draw() {
  const frame = slider.valueAsNumber, [width, height] = data.tile;
  const sheet = sheets[Math.floor(frame / data.perSheet)], tile = frame % data.perSheet;
  if (!sheet.complete) return;
  pen.imageSmoothingQuality = "high";
  const left = width * (tile % data.across), top = height * Math.floor(tile / data.across);
  pen.drawImage(sheet, left, top, width, height, 0, 0, canvas.width, canvas.height);
  drawOverlay(frame);
  const time = data.times ? ` · ${data.times[frame].toFixed(3)} s` : "";
  byId("position").value = `frame ${frame * data.stride}${time}`;
}

let playing = null;
const timeOf = (frame) => (data.times ? data.times[frame] : (frame * data.stride) / 25);

function setPlaying(on) {
  cancelAnimationFrame(playing);
  playing = null;
  byId("play").textContent = on ? "Pause" : "Play";
  if (!on) return;
  if (slider.valueAsNumber === data.count - 1) slider.value = 0;
  const began = performance.now() / 1000 - timeOf(slider.valueAsNumber);
  (function tick() {
    let frame = slider.valueAsNumber;
    while (frame < data.count - 1 && timeOf(frame + 1) <= performance.now() / 1000 - began) frame++;
    slider.value = frame;
    draw();
    if (frame < data.count - 1) playing = requestAnimationFrame(tick);
    else setPlaying(false);
  })();
}

slider.max = data.count - 1;
slider.oninput = () => { setPlaying(false); draw(); };
byId("play").onclick = () => setPlaying(playing === null);
byId("transport").hidden = data.count === 1;
const parts = { contours: data.contours, landmarks: data.landmarks, names: data.landmarks };
for (const [id, part] of Object.entries(parts)) {
  byId(id).onchange = draw;
  byId(id).parentElement.hidden = !part.length;
}
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.target === slider) return;
  slider.valueAsNumber += step;
  slider.oninput();
};
for (const [name] of data.contours) {
  const item = byId("legend").appendChild(document.createElement("li"));
  item.textContent = name.replace("_", " ");
  item.style.setProperty("--colour", COLOURS[name]);
}
