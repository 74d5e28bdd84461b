// Loads the parts of a page that hold a forecast, again and again while it is being made, and draws its chart.
"use strict";

(() => {
  const AGAIN_AFTER = 700;
  const DAY = 86_400_000;

  async function replace(part, request) {
    const response = await fetch(...request).catch(() => null);
    if (!response?.ok) return;
    const answer = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = answer.querySelector("body > .forecast-part"); // not so on a login page, or a refusal
    if (!fresh || !part.isConnected) return;
    part.querySelectorAll("canvas").forEach((canvas) => Chart.getChart(canvas)?.destroy());
    part.replaceWith(fresh);
    if (fresh.dataset.load) setTimeout(load, AGAIN_AFTER, fresh);
    fresh.querySelectorAll("[data-load]").forEach(load);
    fresh.querySelectorAll(".forecast-chart").forEach(draw);
  }

  function load(part) {
    replace(part, [part.dataset.load]);
  }

  function askForPrice(part) {
    const form = part.closest("form");
    const body = new FormData(form);
    body.set("forecast", "yes");
    replace(part, [form.getAttribute("action") || location.href, { method: "POST", body }]);
  }

  function draw(box) {
    const { past, early, middle, late, zone } = JSON.parse(box.querySelector("script").textContent);
    const style = getComputedStyle(box);
    const [colour] = style.getPropertyValue("--series").trim().split(/\s+/);
    const [min, max] = [(past[0] ?? late[0])[0], late.at(-1)[0]];
    const fields = max - min < 7 * DAY ? { weekday: "short", hour: "numeric", minute: "numeric" } : { month: "short", day: "numeric" };
    const date = new Intl.DateTimeFormat(undefined, { ...fields, timeZone: zone });
    const line = (label, data, more) => ({ label, data, borderColor: colour, pointRadius: 0, ...more });
    const grid = { color: style.getPropertyValue("--hairline-color") };
    Chart.defaults.color = style.color;
    Chart.defaults.font.family = style.fontFamily;
    Chart.getChart(box.querySelector("canvas"))?.destroy();
    new Chart(box.querySelector("canvas"), {
      type: "scatter",
      data: {
        datasets: [
          line("Finished", past),
          line("Probably", middle, { borderDash: [6, 4] }),
          line("Early", [...early, late.at(-1)], { borderWidth: 0 }),
          line("Late", late, { borderWidth: 0, fill: "-1", backgroundColor: `${colour}40` }),
        ],
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        showLine: true,
        scales: {
          x: { min, max, grid, ticks: { maxRotation: 0, maxTicksLimit: 7, callback: (at) => date.format(at) } },
          y: { beginAtZero: true, grid, ticks: { precision: 0 } },
        },
        plugins: { legend: { display: false }, tooltip: { enabled: false } },
      },
    });
  }

  function drawAll() {
    document.querySelectorAll(".forecast-chart").forEach(draw);
  }

  document.querySelectorAll("[data-load]").forEach(load);
  document.querySelectorAll("[data-price]").forEach(askForPrice);
  drawAll();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  new MutationObserver(drawAll).observe(document.documentElement, { attributeFilter: ["data-theme"] });
})();
