// The controls, and the clock that the sound and the frames share.
const slider = byId("frame"), still = data.count === 1;
const sheets = data.sheets.map((src) => Object.assign(new Image(), { src, onload: draw }));
const sound = data.sound && new Audio(URL.createObjectURL(new Blob([decode(data.sound, Uint8Array)], { type: data.soundType })));
let playing = null;

function draw() {
  const frame = slider.valueAsNumber, time = data.times ? ` · ${data.times[frame].toFixed(3)} s` : "";
  drawView(frame, sheets);
  if (!still) drawCurves(frame);
  if (data.mostArea) drawArea(frame);
  for (const measure of data.measures) measure.output.value = worded(measure, frame);
  for (const entry of [...data.measures, ...data.contours]) entry.row.classList.toggle("doubtful", inDoubt(entry, frame));
  byId("position").value = `frame ${frame * data.stride}${time}`;
}

function setPlaying(on) {
  cancelAnimationFrame(playing);
  playing = null;
  sound?.pause();
  byId("play").textContent = on ? "Pause" : "Play";
  if (!on) return;
  if (slider.valueAsNumber === data.count - 1) slider.value = 0;
  const speed = Number(byId("speed").value);
  let now = timeOf(slider.valueAsNumber), then = performance.now();
  if (sound) Object.assign(sound, { currentTime: now, playbackRate: speed }).play().catch(() => {});
  (function tick() {
    const passed = performance.now() - then;
    then += passed;
    now = sound && !sound.paused ? sound.currentTime : now + (speed * passed) / 1000;
    slider.value = Math.max(frameAt(now), slider.valueAsNumber);
    draw();
    if (slider.valueAsNumber < data.count - 1) playing = requestAnimationFrame(tick);
    else setPlaying(false);
  })();
}

function goTo(frame) {
  setPlaying(false);
  slider.value = frame;
  draw();
}

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

for (const contour of data.contours) {
  contour.row = add(byId("legend"), "li", { textContent: contour.name.replace("_", " ") });
  contour.row.style.setProperty("--colour", contour.colour);
}
for (const measure of data.measures) {
  const row = (measure.row = add(byId("values"), "label", { hidden: measure.values.every(Number.isNaN) }));
  measure.box = add(row, "input", { type: "checkbox", checked: measure.shown, onchange: draw });
  add(row, "span", { textContent: measure.name });
  measure.output = add(row, "output");
}

if (!shown().length) {
  for (const { box } of data.measures.filter(({ box }) => !box.parentElement.hidden).slice(0, 4)) box.checked = true;
}

const switches = {
  contours: data.contours.length, landmarks: data.landmarks.length, names: data.landmarks.length,
  centreline: data.mostArea, rulers: true, closer: data.closeUp,
};
for (const [id, offered] of Object.entries(switches)) byId(id).parentElement.hidden = !offered;
byId("rulers").checked = byId("centreline").checked = still;
byId("transport").hidden = byId("course").hidden = still;
byId("airway").hidden = !data.mostArea;
byId("doubt").hidden = !doubtful.size;
byId("span").hidden = !data.times;

// A report gets mailed, so it stores no name. In its results folder, it shows that folder's.
const [folder, file] = location.pathname.split("/").slice(-2);
if (folder && file === "report.html") {
  byId("name").textContent = new URLSearchParams(`name=${folder.replace(/[+&]/g, encodeURIComponent)}`).get("name");
  document.title = `${byId("name").textContent} · vtbundle`;
}

slider.max = data.count - 1;
slider.value = [...Array(data.count).keys()].find((frame) => !untraced.has(frame)) ?? 0;
slider.oninput = () => goTo(slider.valueAsNumber);
byId("play").onclick = () => setPlaying(playing === null);
byId("back").onclick = () => goTo(slider.valueAsNumber - 1);
byId("forth").onclick = () => goTo(slider.valueAsNumber + 1);
byId("doubt").onclick = () => goTo(data.doubtful.find((i) => i > slider.valueAsNumber) ?? data.doubtful[0]);
byId("speed").onchange = () => setPlaying(playing !== null);
byId("span").onchange = draw;
byId("curves").onpointerdown = byId("curves").onpointermove = (event) => {
  if (event.buttons) goTo(frameAt(timeUnder(event)));
};
document.onkeydown = (event) => {
  const button = { ArrowLeft: "back", ArrowRight: "forth", " ": "play" }[event.key];
  if (!button || still || event.target.matches(event.key === " " ? "button, select, [type=checkbox]" : "select")) return;
  event.preventDefault();
  byId(button).click();
};
window.onresize = byId("switches").onchange = () => {
  frameView();
  drawMarks();
  draw();
};
window.onresize();
