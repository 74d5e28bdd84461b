// The review page: it fetches files, takes comments on lines, and answers to keys.
const files = document.querySelector("#files");
const form = document.querySelector("#decision");
const CODE = "tr:is(.add, .del, .same)";

// Files

const fetched = new Map();

async function fetchRows(file) {
  const body = file.querySelector("tbody");
  const response = await fetch(file.dataset.fetch, { redirect: "error" }).catch(() => null);
  if (response?.ok) {
    body.innerHTML = await response.text();
    delete file.dataset.fetch;
    return;
  }
  fetched.delete(file);
  const why = response?.status === 409 ? "It has changed, so reload the page." : "Fold and unfold it to try again.";
  body.innerHTML = `<tr class="failed"><td role="alert">This file could not be loaded. ${why}</td></tr>`;
}

function load(file) {
  if (file.dataset.fetch && !fetched.has(file)) fetched.set(file, fetchRows(file));
  return fetched.get(file);
}

// A folded file's lines are never in view.
const nearView = new IntersectionObserver(
  (entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && load(target.parentElement)),
  { rootMargin: "100% 0px" },
);

// The rest follow one by one, so that the browser's search finds their text.
async function loadUnfolded() {
  files.querySelectorAll("[open][data-fetch] .lines").forEach((lines) => nearView.observe(lines));
  for (const file of files.querySelectorAll("[open][data-fetch]")) await load(file);
}

function goTo(file) {
  file?.querySelector("summary").focus({ preventScroll: true });
  file?.scrollIntoView();
}

files.addEventListener("click", ({ target }) => {
  const file = target.closest("summary")?.parentElement;
  if (file && !file.open) load(file);
  if (file?.open && file.getBoundingClientRect().top < 0) file.scrollIntoView();
});

document.querySelector(".file-list").addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault();
  const file = document.querySelector(link.hash);
  file.open = true;
  load(file);
  goTo(file);
});

// Comments

const comments = () => [...files.querySelectorAll("textarea")].filter((box) => box.value.trim());

function boxUnder(row) {
  if (!row.nextElementSibling?.matches(".comment")) {
    const comment = document.querySelector("#comment-box").content.firstElementChild.cloneNode(true);
    const { path } = row.closest(".file").dataset;
    const removed = row.matches(".del");
    const line = Number(row.cells[removed ? 0 : 1].dataset.n);
    comment.querySelector("input").value = JSON.stringify([path, line, removed, row.cells[2].textContent.slice(0, 1000)]);
    comment.querySelector("textarea").ariaLabel = `Comment on ${path}:${line}`;
    row.after(comment);
  }
  return row.nextElementSibling.querySelector("textarea");
}

function focusRow(row) {
  if (!row) return;
  row.tabIndex = -1;
  row.focus();
}

function leave(box, { discard }) {
  const comment = box.closest(".comment");
  focusRow(comment.previousElementSibling);
  if (discard) comment.remove();
  noteDraft();
}

// The tab's history keeps the draft, for Back and Reload. It returns only to the same version.
function noteDraft() {
  const placed = comments().map((box) => {
    const row = box.closest(".comment").previousElementSibling;
    const index = [...row.parentElement.querySelectorAll(CODE)].indexOf(row);
    return [row.closest(".file").dataset.path, index, box.value];
  });
  const { version, note } = form.elements;
  history.replaceState({ version: version.value, note: note.value, placed }, "");
  form.toggleAttribute("data-unsaved", Boolean(placed.length || note.value));
  form.querySelector("output").value = placed.length ? `${placed.length} comment${placed.length > 1 ? "s" : ""}` : "";
  form.querySelector("[value=send_back]")?.classList.toggle("primary", placed.length > 0);
  form.querySelector("[value=approve]")?.classList.toggle("primary", !placed.length);
  note.setCustomValidity("");
}

async function restoreDraft(draft) {
  if (draft?.version !== form.elements.version.value) return;
  form.elements.note.value = draft.note;
  for (const [path, index, text] of draft.placed) {
    const file = [...files.children].find((each) => each.dataset.path === path);
    file.open = true;
    await load(file);
    boxUnder(file.querySelectorAll(CODE)[index]).value = text;
  }
  noteDraft();
}

if (form) {
  files.classList.add("takes-comments");
  files.addEventListener("click", ({ target }) => {
    const row = target.closest(CODE);
    if (target.matches(".comment button")) leave(target, { discard: true });
    else if (row && getSelection().isCollapsed) {
      for (const box of files.querySelectorAll("textarea")) if (!box.value) box.closest(".comment").remove();
      boxUnder(row).focus();
    }
  });
  document.querySelector("#content").addEventListener("input", noteDraft);
  form.addEventListener("click", ({ target }) => {
    const unsaid = target.value === "send_back" && !form.elements.note.value.trim() && !comments().length;
    form.elements.note.setCustomValidity(unsaid ? "Say what should change, here or on a line." : "");
  });
  restoreDraft(history.state);
}

// Keys. No single key decides.

function stepFile(by) {
  const all = [...files.querySelectorAll(".file")];
  goTo(all[all.indexOf(document.activeElement.closest(".file")) + by]);
}

function stepLine(by) {
  const all = [...files.querySelectorAll(`summary, [open] ${CODE}`)];
  const from = all.indexOf(document.activeElement);
  const next = from < 0 ? all.find((each) => each.getBoundingClientRect().top > 0) : all[from + by];
  if (next?.matches("summary")) next.focus();
  else focusRow(next);
}

const KEYS = {
  n: () => stepFile(1),
  p: () => stepFile(-1),
  j: () => stepLine(1),
  k: () => stepLine(-1),
  c: (focused) => form && focused.matches(CODE) && boxUnder(focused).focus(),
  x: (focused) => {
    const summary = focused.closest(".file")?.querySelector("summary");
    summary?.click();
    summary?.focus();
  },
  d: () => form?.elements.note.focus(),
};

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (target.matches(".comment textarea") && (key === "Escape" || (key === "Enter" && (event.ctrlKey || event.metaKey)))) {
    leave(target, { discard: !target.value.trim() });
  } else if (key in KEYS && !target.matches("input, textarea, select") && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS[key](target);
  }
});

loadUnfolded();
