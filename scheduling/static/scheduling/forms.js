// What every form of the admin needs in the browser. It runs before the scripts of the pages.

// Back draws a page afresh, and the browser then fills in the old boxes under the new version.
// So a form that carries a version comes back whole, as it was left, or not at all.
const VERSIONED = "[name=version], [name=seen], [name^=initial-]";

function versionedForms() {
  const all = [...document.querySelectorAll("#content form")];
  return all.filter((form) => form.querySelector(VERSIONED) && !form.closest("[data-live], [data-own-draft]"));
}

// The form's HTML, with what has been typed in the place of what was drawn.
function asLeft(form) {
  const copy = form.cloneNode(true);
  const copies = copy.querySelectorAll("input, textarea, option");
  form.querySelectorAll("input, textarea, option").forEach((control, index) => {
    const twin = copies[index];
    if (control.matches("option")) twin.defaultSelected = control.selected;
    else if (control.matches("[type=checkbox], [type=radio]")) twin.defaultChecked = control.checked;
    else if (!control.matches("[type=file], [type=password]")) twin.defaultValue = control.value;
  });
  return copy.innerHTML;
}

function keepFormsWhole() {
  const wentBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  const left = (wentBack && history.state?.forms) || {};
  const drawn = new Map();
  for (const form of versionedForms()) {
    const name = form.getAttribute("id") ?? form.getAttribute("action") ?? "";
    form.setAttribute("autocomplete", "off");
    drawn.set(form, { name, html: asLeft(form) });
    if (!(name in left)) continue;
    form.innerHTML = left[name];
    form.toggleAttribute("data-unsaved", true);
    form.closest("details")?.toggleAttribute("open", true);
  }
  if (!drawn.size) return;

  function remember() {
    const forms = {};
    for (const [form, { name, html }] of drawn) {
      const now = asLeft(form);
      if (touched.has(form) && now !== html) forms[name] = now;
    }
    history.replaceState({ forms }, "");
  }

  const touched = new Set([...drawn.keys()].filter((form) => drawn.get(form).name in left));
  for (const form of drawn.keys()) {
    for (const type of ["input", "click"]) form.addEventListener(type, () => touched.add(form));
  }
  addEventListener("beforeunload", remember);
  addEventListener("submit", remember);
}

// The server acts once on a double click. But the browser would drop the first answer, and that
// may be the only one to show a secret.
const DOUBLE_CLICK_MS = 1000;

function ignoreDoubleClicks() {
  let last = {};
  addEventListener("pageshow", () => (last = {}));
  addEventListener("submit", (event) => {
    if (event.defaultPrevented || event.target.method !== "post") return;
    const again = last.button === event.submitter && event.timeStamp - last.at < DOUBLE_CLICK_MS;
    if (again) event.preventDefault();
    else last = { button: event.submitter, at: event.timeStamp };
  });
}

// The browser asks before it leaves a form that has been changed, unless that is the one being sent.
function warnBeforeLeaving() {
  const drawn = new WeakMap();
  let sent = null;
  const forms = () => [...document.querySelectorAll("#content form[method=post]:not(#changelist-form, [data-own-draft])")];

  function contents(form) {
    const fields = new FormData(form);
    fields.delete("column"); // where to move a task is a choice, and no work
    return String(new URLSearchParams(fields));
  }

  function noteNewForms() {
    for (const form of forms()) if (!drawn.has(form)) drawn.set(form, contents(form));
  }

  for (const type of ["load", "focusin"]) addEventListener(type, noteNewForms);
  addEventListener("submit", ({ target }) => (sent = target));
  addEventListener("input", () => (sent = null));
  addEventListener("beforeunload", (event) => {
    const changed = forms().filter((form) => drawn.has(form) && drawn.get(form) !== contents(form));
    const unsaved = document.querySelectorAll("form[data-unsaved], #content form:has(.errornote):not(#act)");
    if ([...changed, ...unsaved].some((form) => form !== sent)) event.preventDefault();
  });
}

// A new page or a redraw can put another task's button under a resting pointer. A click there
// was meant for the task that the pointer came to rest on, so it is refused.
const TREMOR = 10; // pixels

function refuseStrayClicks() {
  const buttonAt = ({ target }) => target.closest?.("form[action$='/act/'] button");
  const taskOf = (button) => button?.form.getAttribute("action");
  let aim = JSON.parse(sessionStorage.getItem("tickboard:aim"));

  function noteAim(event) {
    const { clientX: x, clientY: y } = event;
    if (!aim || Math.hypot(x - aim.x, y - aim.y) > TREMOR) aim = { x, y, task: taskOf(buttonAt(event)) };
  }

  for (const type of ["pointermove", "pointerdown"]) addEventListener(type, noteAim);
  for (const type of ["wheel", "touchmove", "keydown"]) addEventListener(type, () => (aim = null), { passive: true });
  addEventListener("pagehide", () => sessionStorage.setItem("tickboard:aim", JSON.stringify(aim)));
  addEventListener("click", (event) => {
    const button = buttonAt(event);
    if (!button || !aim || !event.detail) return;
    aim.task ??= taskOf(button);
    if (aim.task === taskOf(button)) return;
    button.setCustomValidity("The page has changed, and this button is now for another task. To act on that task, click again.");
    setTimeout(() => {
      button.setCustomValidity("");
      aim = null;
    }, 2 * DOUBLE_CLICK_MS);
  });
}

keepFormsWhole();
ignoreDoubleClicks();
warnBeforeLeaving();
refuseStrayClicks();

// Otherwise Back fills a form that has been saved, and Save adds its twin.
document.querySelector("#task_form")?.setAttribute("autocomplete", "off");
