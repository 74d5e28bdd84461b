// Refreshes the board, except while the tab is hidden or the operator is in the middle of something.
const EVERY_MS = 3000;
const board = document.querySelector("#board");
const offline = document.querySelector("#offline");
const FOCUSABLE = "a, button, summary";
let shown;

// Cards must not shift under a pointer that is on its way to a button.
let pointedAt = 0;
board.addEventListener("pointermove", () => (pointedAt = Date.now()));

function busy() {
  const selection = getSelection();
  const selecting = !selection.isCollapsed && board.contains(selection.anchorNode);
  const aiming = Date.now() - pointedAt < 1000;
  return document.hidden || selecting || aiming || board.querySelector("details[open], :active");
}

// Puts back what the operator had: the notes in closed menus, the scrolling and the focus.
function replace(html) {
  const notes = [...board.querySelectorAll("textarea")].filter((note) => note.value);
  const scrolled = [...board.querySelectorAll(".lanes")].map((it) => [it.id, it.scrollLeft]);
  const focused = document.activeElement;
  const around = board.contains(focused) && focused.parentElement.closest("[id]");
  const position = around && [...around.querySelectorAll(FOCUSABLE)].indexOf(focused);

  board.innerHTML = html;

  for (const note of notes) document.getElementById(note.id)?.replaceWith(note);
  for (const [id, left] of scrolled) document.getElementById(id)?.scrollTo({ left });
  const again = around && document.getElementById(around.id)?.querySelectorAll(FOCUSABLE)[position];
  // Never onto another control: Enter might then approve a task that the operator has not seen.
  if (again?.outerHTML === focused.outerHTML) again.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch("?refresh", { redirect: "error" });
  if (!response.ok) throw new Error(response.statusText);
  const html = await response.text();
  const content = html.replace(/name="csrfmiddlewaretoken" value="\w+"/g, "");
  if (content === shown || busy()) return;
  shown = content;
  replace(html);
}

async function poll() {
  try {
    if (!busy()) await refresh().then(() => (offline.hidden = true));
  } catch {
    offline.hidden = false;
  }
  setTimeout(poll, EVERY_MS);
}

setTimeout(poll, EVERY_MS);
