// What the three views share: the controls, and a few ways to show things.
// Whatever comes from a recording or a trace goes into the page as text, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Fills a <dl> with [name, value] rows, and marks those that differ from `before`.
function showRows(id, rows, before = rows) {
  const earlier = new Map(before);
  const cells = rows.flatMap(([name, value]) => [
    element("dt", "", name),
    element("dd", earlier.get(name) === value ? "" : "changed", value),
  ]);
  byId(id).replaceChildren(...cells);
}

// Shows `lines`, marks one of them, and scrolls the listing (but not the page) to it.
function showCode(id, lines, current) {
  const listing = byId(id);
  const line = (text, index) => element("div", index === current ? "current" : "", text || " ");
  listing.replaceChildren(...lines.map(line));
  const marked = listing.children[current];
  if (marked) listing.scrollTop = marked.offsetTop - listing.clientHeight / 2;
}

class Player {
  static millisecondsPerStep = 900;

  constructor() {
    const button = (id, label, action) =>
      Object.assign(element("button", "", label), { id, onclick: action });
    this.slider = Object.assign(element("input"), { type: "range", ariaLabel: "Step" });
    this.slider.oninput = () => this.goTo(Number(this.slider.value));
    this.position = Object.assign(element("span"), { id: "position" });
    this.story = Object.assign(element("p"), { id: "story", ariaLive: "polite" });
    const controls = element(
      "div",
      "controls",
      button("back", "← Back", () => this.goTo(this.step - 1)),
      button("play", "Play", () => this.togglePlay()),
      button("forward", "Forward →", () => this.goTo(this.step + 1)),
      this.slider,
      this.position,
    );
    const keys = element("p", "key keys", "Keys: ← and → step, space plays, Home and End jump.");
    byId("player").append(controls, this.story);
    byId("player").before(keys);
    document.addEventListener("keydown", (event) => this.press(event));
  }

  // `show(step)` draws a step, and returns the sentence that tells it.
  load(count, show) {
    Object.assign(this, { last: count - 1, show });
    this.slider.max = this.last;
    this.goTo(0);
  }

  goTo(step) {
    this.pause();
    this.draw(Math.max(0, Math.min(step, this.last)));
  }

  draw(step) {
    this.step = this.slider.value = step;
    this.story.textContent = this.show(step);
    this.position.textContent = `${step + 1} of ${this.last + 1}`;
    byId("back").ariaDisabled = step === 0;
    byId("forward").ariaDisabled = step === this.last;
    if (step === this.last) this.pause();
  }

  pause() {
    clearInterval(this.timer);
    this.timer = undefined;
    byId("play").textContent = "Play";
  }

  togglePlay() {
    if (this.timer) return this.pause();
    if (this.step === this.last) this.draw(0);
    if (this.last === 0) return;
    this.timer = setInterval(() => this.draw(this.step + 1), Player.millisecondsPerStep);
    byId("play").textContent = "Pause";
  }

  press(event) {
    const action = {
      ArrowLeft: () => this.goTo(this.step - 1),
      ArrowRight: () => this.goTo(this.step + 1),
      Home: () => this.goTo(0),
      End: () => this.goTo(this.last),
      " ": () => this.togglePlay(),
    }[event.key];
    const ownsKey = event.key === " " ? "button, input:not([type=range])" : "[type=search], select";
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target.matches(ownsKey)) return;
    event.preventDefault();
    action();
  }
}
