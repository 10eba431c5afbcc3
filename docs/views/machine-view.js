// Shows recordings/machine.js: a line of EchoMachine::resume, and every variable, at each step.
"use strict";

(() => {
  const { listings, steps } = recording;
  const lines = listings[0].code.split("\n");

  const frameRows = ({ frame }) => ["step", "filled", "sent"].map((name) => [name, frame[name]]);
  const localRows = (step) =>
    step.returned ? [["nothing", "resume() has returned"]] : Object.entries(step.locals);
  const networkRows = ({ network }) => [
    ["arrived", `"${network.incoming}"${network.ended ? ", then end-of-file" : ""}`],
    ["room to send", network.room],
    ["echoed", `"${network.outgoing}"`],
  ];

  function story(step) {
    if (step.returned === "done") return "It returns Next::done, and is never resumed again.";
    if (!step.returned) return `Resume ${step.resume}. ${step.story}`;
    return `It returns Next::${step.returned}. The machine is suspended: only its frame is left.`;
  }

  function show(index) {
    const step = steps[index];
    const before = steps[index - 1] ?? step;
    showCode("code", lines, step.returned ? -1 : step.line - listings[0].line);
    showRows("frame", frameRows(step), frameRows(before));
    showRows("locals", localRows(step), localRows(before));
    showRows("network", networkRows(step), networkRows(before));
    const byte = (letter, at) => element("span", at < step.frame.sent ? "grey" : "blue", letter);
    byId("buffer").replaceChildren(...[...step.frame.buffer].map(byte));
    return story(step);
  }

  byId("file").textContent = listings[0].file;
  new Player().load(steps.length, show);
})();
