// Searches the whole text and the reference. Doxygen's own search knows only names and titles.
// The index is a script, loaded on first use, because a page opened from disk may fetch nothing.
"use strict";

(() => {
  const field = document.getElementById("search");
  const results = document.getElementById("results");
  const mostResults = 30;

  function score(words, [, page, heading, text]) {
    const title = (heading || page).toLowerCase();
    const body = text.toLowerCase();
    if (!words.every((word) => title.includes(word) || body.includes(word))) return 0;
    const phrase = words.join(" ");
    if (title === phrase || title.endsWith(`::${phrase}`)) return 100 - title.length / 100;
    const inTitle = title.includes(phrase) ? (text ? 20 : 2) : 0;
    return 1 + inTitle + Math.min(body.split(phrase).length - 1, 10);
  }

  function result(words, [address, page, heading, text]) {
    const link = document.createElement("a");
    link.href = address;
    link.appendChild(document.createElement("b")).append(heading ? `${page} › ${heading}` : page);
    const body = text.toLowerCase();
    const found = body.includes(words.join(" ")) ? words.join(" ") : words[0];
    const start = text.lastIndexOf(" ", body.indexOf(found) - 50) + 1;
    if (text) link.append(`${start ? "…" : ""}${text.slice(start, start + 160)}…`);
    return link;
  }

  function search() {
    const words = field.value.toLowerCase().match(/\S+/g);
    results.hidden = !words;
    if (!words || typeof searchIndex === "undefined") return;
    const best = searchIndex
      .map((entry) => [score(words, entry), entry])
      .filter(([points]) => points > 0)
      .sort(([first], [second]) => second - first)
      .slice(0, mostResults);
    results.replaceChildren(...best.map(([, entry]) => result(words, entry)));
    if (best.length === 0) results.textContent = "Nothing in the book has all of those words.";
  }

  function loadIndex() {
    const script = document.createElement("script");
    document.head.append(Object.assign(script, { src: "search-index.js", onload: search }));
  }

  field.addEventListener("input", loadIndex, { once: true });
  field.oninput = search;
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter") results.querySelector("a")?.click();
  });
  document.addEventListener("click", (event) => (results.hidden ||= event.target !== field));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") results.hidden = true;
    if (event.key !== "/" || event.target === field) return;
    event.preventDefault();
    field.focus();
  });
})();
