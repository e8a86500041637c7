// Appended to a page by the browser test. It replaces the page with a count of charts and a list of faults.
const faults = [];
const overlap = (a, b) =>
  Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;

const charts = [...document.querySelectorAll("svg")];
for (const chart of charts) {
  const frame = chart.getBoundingClientRect();
  const labels = [...chart.querySelectorAll("text")].map((e) => ({ text: e.textContent, box: e.getBoundingClientRect() }));
  if (labels.length < 4) faults.push("a chart is empty");
  labels.forEach(({ text, box }, i) => {
    if (box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom) {
      faults.push(`${text} is cut off`);
    }
    for (const other of labels.slice(0, i)) {
      if (overlap(box, other.box)) faults.push(`${text} covers ${other.text}`);
    }
  });
}
if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
if (document.querySelectorAll("script, img, link, iframe, a").length !== 1) faults.push("text became markup");
if (performance.getEntriesByType("resource").length > 0) faults.push("the page loaded something");

document.documentElement.textContent = `charts=${charts.length} faults=[${faults.join("; ")}]`;
