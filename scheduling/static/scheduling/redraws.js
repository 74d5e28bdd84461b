// A redraw, by a new page or within one, takes nothing from the operator. What was typed and not
// sent comes back, and no other action slides under the resting pointer. The tab remembers both.
const STORE = `tickboard:${document.querySelector("script[data-user]").dataset.user}`;
const content = document.querySelector("#content");
const recall = () => ({ drafts: {}, sent: [], ...JSON.parse(sessionStorage.getItem(STORE)) });
let memory = recall();

// The pointer

const ACTIONS = "#content form[method=post] button:not([type=button], [name=_save])";
const ROWS = ".card, #actions, #needs li, .need-head";
const TREMOR = 8; // pixels

function actionsNear({ x, y }) {
  const offsets = [-TREMOR, 0, TREMOR];
  const hits = offsets.flatMap((dx) => offsets.map((dy) => document.elementFromPoint(x + dx, y + dy)));
  return [...new Set(hits.map((hit) => hit?.closest(ACTIONS)))].filter(Boolean);
}

function meaning({ form, name, value }) {
  const about = form.querySelectorAll("[name=version], [name=ids], [name=_drawn_after]");
  return [form.getAttribute("action"), name, value, ...[...about].map((it) => it.value)].join();
}

// A form is inert while it is being sent. Its buttons cannot be found then, but have not gone.
function notePointer({ clientX: x, clientY: y }) {
  const sending = content.querySelector("form[inert]") && memory.pointer;
  memory.pointer = { x, y, over: sending ? memory.pointer.over : actionsNear({ x, y }).map(meaning) };
}

// The row of a newcomer steps down, and so leaves a gap where the pointer is.
function clearPointer() {
  const { pointer } = memory;
  for (const action of pointer ? actionsNear(pointer) : []) {
    if (pointer.over.includes(meaning(action))) continue;
    const row = action.closest(ROWS) ?? action.parentElement;
    const overlap = pointer.y + 3 * TREMOR - row.getBoundingClientRect().top;
    if (overlap > 0) row.style.marginTop = `${parseFloat(getComputedStyle(row).marginTop) + overlap}px`;
  }
}

// The typing. Drafts are kept by owner and by the name of their box.

const BOXES = "#content form[method=post] textarea, #task_form input[type=text]";
const PAGE = location.pathname + (new URLSearchParams(location.search).get("project") ?? "");

// A note or an answer is its task's, on whichever page it is typed.
const owner = (box) => (box.name === "note" ? box.id : PAGE);

// What the typing began from. A numbered row can be another one in another version.
function basis(box) {
  const version = /-\d+-/.test(box.name) && box.form.querySelector("[name=version]")?.value;
  return `${version}:${box.defaultValue}`;
}

function noteTyping({ target: box }) {
  if (!box.matches(BOXES)) return;
  const drafts = (memory.drafts[owner(box)] ??= {});
  const from = drafts[box.name]?.from ?? basis(box);
  drafts[box.name] = { from, text: box.value };
  if (from === basis(box) && box.value === box.defaultValue) delete drafts[box.name];
}

// A note shares its form with other buttons, and only its own sends it.
function noteSending({ target: form, submitter }) {
  const boxes = [...form.querySelectorAll(BOXES)];
  memory.sent = boxes.filter((box) => box.closest(".note")?.contains(submitter) ?? true).map(owner);
}

function refill(box) {
  const draft = memory.drafts[owner(box)]?.[box.name];
  if (draft?.from !== basis(box) || box.value === draft.text) return false;
  box.value = draft.text;
  box.dispatchEvent(new Event("input", { bubbles: true }));
  return true;
}

// Text is not put over somebody else's change. It is shown instead, as is that of a box that has gone.
function refillPage() {
  const boxes = [...document.querySelectorAll(BOXES)].filter((box) => owner(box) === PAGE);
  const refilled = boxes.filter(refill);
  const left = Object.values(memory.drafts[PAGE] ?? {}).filter(
    ({ text }) => text && !boxes.some((box) => box.value === text),
  );
  if (!refilled.length && !left.length) return;
  const notice = document.querySelector("#drafts-notice").content.firstElementChild.cloneNode(true);
  notice.querySelector("[data-refilled]").hidden = !refilled.length;
  notice.querySelector("[data-left]").hidden = !left.length;
  for (const { text } of left) {
    notice.append(Object.assign(document.createElement("pre"), { className: "tb-text", textContent: text }));
  }
  content.prepend(notice);
}

// A form that was taken is answered by a redirect with no error. Any other page has its text still.
function arrive() {
  const redirected = performance.getEntriesByType("navigation")[0]?.redirectCount > 0;
  const sent = memory.sent.splice(0);
  if (redirected && !document.querySelector(".messagelist .error")) {
    for (const each of sent) delete memory.drafts[each];
  }
  if (redirected || !sent.includes(PAGE)) refillPage();
  redrawn();
}

function redrawn() {
  content.querySelectorAll("textarea[name=note]").forEach(refill);
  clearPointer();
}

// Otherwise Back fills a form that has been saved, and Save adds its twin.
document.querySelector("#task_form")?.setAttribute("autocomplete", "off");

for (const type of ["pointermove", "pointerdown", "pointerover"]) addEventListener(type, notePointer);
content.addEventListener("input", noteTyping);
content.addEventListener("submit", noteSending);
content.addEventListener("click", ({ target }) => {
  if (target.matches("[data-discards]")) delete memory.drafts[PAGE];
});
addEventListener("pagehide", () => sessionStorage.setItem(STORE, JSON.stringify(memory)));
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) memory = recall();
  clearPointer(); // the page may have been scrolled since it arrived
});
arrive();
new MutationObserver(redrawn).observe(content, { childList: true, subtree: true });
