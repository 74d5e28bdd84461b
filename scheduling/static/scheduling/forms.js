// What every form of the admin needs in the browser. It runs before the scripts of the pages.

// Back draws a page afresh, and the browser then fills in the old boxes under the new version.
// So a form that carries a version comes back whole, as it was left, or not at all.
const VERSIONED = "[name=version], [name=seen], [name^=initial-]";

function versionedForms() {
  const all = [...document.querySelectorAll("#content form")];
  return all.filter((form) => form.querySelector(VERSIONED) && !form.closest("[data-live]"));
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
    if (name in left) form.innerHTML = left[name];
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

// Logging in changes the CSRF token, so a form that waited for a login takes a new one.
function resendWithFreshToken(form) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const response = await fetch(form.dataset.resend);
    if (response.redirected) {
      document.querySelector("#unsent").textContent = "Log in first, and then send it again.";
      return;
    }
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const token = "[name=csrfmiddlewaretoken]";
    // Once only, so that a second click sends the same form and is known as a repeat.
    if (!form.dataset.renewed) form.querySelector(token).value = page.querySelector(token).value;
    form.dataset.renewed = "yes";
    HTMLFormElement.prototype.submit.call(form);
  });
}

keepFormsWhole();
ignoreDoubleClicks();
document.querySelectorAll("form[data-resend]").forEach(resendWithFreshToken);
