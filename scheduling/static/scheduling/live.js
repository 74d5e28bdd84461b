// Keeps each `data-live` part of the page fresh, except while the tab is hidden or the operator is
// in the middle of something. The server answers `?refresh` with those parts.
const EVERY_MS = 3000;
const AIMING_MS = 1000;
const FOCUSABLE = "a, button, summary, pre, select";
const offline = document.querySelector("#offline");
const shown = new Map(); // by a part's id, the HTML that it was last given

// Buttons must not shift under a pointer or a finger that is on its way to them.
let pointedAt = 0;
for (const type of ["pointermove", "pointerdown"]) {
  document.querySelector("#content").addEventListener(type, () => (pointedAt = Date.now()));
}

function busy() {
  const aiming = Date.now() - pointedAt < AIMING_MS;
  const selecting = !getSelection().isCollapsed;
  const acting = document.querySelector(".card-menu[open], .dragged, [data-live] :active");
  return document.hidden || aiming || selecting || acting;
}

// A form that is being filled in keeps the version that its author saw.
function inUse(part) {
  const fields = [...part.querySelectorAll("textarea, select")];
  const typed = (field) => field.value && (field.matches("textarea") || part.matches("[data-live=form]"));
  return fields.some((field) => typed(field) || field === document.activeElement);
}

const versionIn = (part) => part.querySelector("[name=version]")?.value;
const subjectOf = ({ form }) => form && `${form.getAttribute("action")} ${versionIn(form)}`;
const atItsEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 30;

// Puts back what the operator had: what is unfolded, the scrolling and the focus.
function replace(part, fresh) {
  const named = [...part.querySelectorAll("[id]")];
  const folds = named.filter((it) => it.matches("details"));
  const scrolled = named.map((it) => [it.id, it.scrollLeft, it.scrollTop, atItsEnd(it)]);
  const focused = document.activeElement;
  const around = part.contains(focused) && focused.parentElement.closest("[id]");
  const position = around && [...around.querySelectorAll(FOCUSABLE)].indexOf(focused);

  // For a moment new buttons take no click: one that is on its way was meant for the old ones.
  if (part.matches("[data-live=form]") && versionIn(part) !== versionIn(fresh)) {
    fresh.classList.add("renewed");
  }
  part.replaceWith(fresh);

  for (const fold of folds) document.getElementById(fold.id)?.toggleAttribute("open", fold.open);
  followLogs(fresh);
  for (const [id, left, top, following] of scrolled) {
    const box = document.getElementById(id);
    if (box && !(following && box.matches("[data-follow]"))) box.scrollTo({ left, top });
  }
  const there = around && document.getElementById(around.id);
  const again = there && there.querySelectorAll(FOCUSABLE)[position];
  // Never onto another control or version: Enter might then approve what the operator has not seen.
  const same = again && again.cloneNode().outerHTML === focused.cloneNode().outerHTML;
  if (same && subjectOf(again) === subjectOf(focused)) again.focus({ preventScroll: true });
}

function followLogs(within) {
  for (const log of within.querySelectorAll("[data-follow]")) log.scrollTop = log.scrollHeight;
}

async function refresh() {
  const query = new URLSearchParams(location.search);
  // The server leaves out a costly part if its stamp is still the latest.
  query.set("refresh", document.querySelector("[data-stamp]")?.dataset.stamp ?? "");
  const response = await fetch(`?${query}`, { redirect: "error" });
  if (!response.ok) throw new Error(response.statusText);
  const answer = new DOMParser().parseFromString(await response.text(), "text/html");
  if (busy()) return;
  for (const fresh of answer.querySelectorAll("[data-live]")) {
    const part = document.getElementById(fresh.id);
    const html = fresh.outerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"/g, "");
    if (!part || html === shown.get(fresh.id) || inUse(part)) continue;
    shown.set(fresh.id, html);
    replace(part, fresh);
  }
}

async function poll() {
  try {
    if (!busy()) await refresh().then(() => (offline.hidden = true));
  } catch {
    offline.hidden = false;
  }
  setTimeout(poll, EVERY_MS);
}

followLogs(document);
setTimeout(poll, EVERY_MS);
