// Draws the Flow page's charts in the admin's colours, and again when its theme changes.
"use strict";

(() => {
  const LONGEST_LABEL = 80;
  const LINE = /\S.{0,29}(?=\s|$)|\S{30}/g;  // up to 30 characters, in whole words if it can
  const figure = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });

  function shorten(label) {
    if (label.length <= LONGEST_LABEL) return label;
    return `${label.slice(0, LONGEST_LABEL / 2)}…${label.slice(1 - LONGEST_LABEL / 2)}`;
  }

  function wrap(label) {
    return [label].flat().flatMap((part) => shorten(part).match(LINE) ?? []);
  }

  function height({ labels, series, stacked, overTime }) {
    if (overTime) return 260;
    const fewest = !stacked && series.length > 1 ? 2 : 1;
    const lines = Math.max(fewest, ...labels.map((label) => wrap(label).length));
    return 90 + labels.length * (8 + 15 * lines);
  }

  function draw(box) {
    const drawing = JSON.parse(box.querySelector("script").textContent);
    const { labels, series, unit, stacked, overTime } = drawing;
    const style = getComputedStyle(box);
    const colours = style.getPropertyValue("--series").trim().split(/\s+/);
    Chart.defaults.color = style.color;
    Chart.defaults.font.family = style.fontFamily;
    const values = {
      stacked,
      beginAtZero: true,
      title: { display: Boolean(unit), text: unit },
      grid: { color: style.getPropertyValue("--hairline-color") },
      ticks: overTime && unit ? { precision: 0 } : {},
    };
    const names = {
      stacked,
      grid: { display: false },
      ticks: { autoSkip: overTime, maxRotation: 0, callback: (index) => wrap(labels[index]) },
    };
    const canvas = box.querySelector("canvas");
    box.style.height = `${height(drawing)}px`;
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, {
      type: "bar",
      data: {
        labels,
        datasets: series.map(([label, data], n) => ({ label, data, backgroundColor: colours[n] })),
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        indexAxis: overTime ? "x" : "y",
        scales: overTime ? { x: names, y: values } : { x: values, y: names },
        plugins: {
          legend: { display: stacked || series.length > 1, align: "end", labels: { boxWidth: 12 } },
          tooltip: {
            callbacks: { label: (bar) => `${bar.dataset.label}: ${figure.format(bar.raw)} ${unit}` },
          },
        },
      },
    });
  }

  function drawAll() {
    document.querySelectorAll(".flow-chart").forEach(draw);
  }

  drawAll();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  new MutationObserver(drawAll).observe(document.documentElement, {
    attributeFilter: ["data-theme"],
  });
})();
