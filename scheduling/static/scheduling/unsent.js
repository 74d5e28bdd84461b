// The page "Not saved": it logs in if need be, and sends the form again with the new CSRF token.
const form = document.querySelector("form[data-resend]");
const TOKEN = "[name=csrfmiddlewaretoken]";

async function open(address, options) {
  const response = await fetch(address, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { page, address: response.url, loggedIn: Boolean(page.querySelector("#user-tools")) };
}

function logIn({ page, address }) {
  const body = new URLSearchParams({
    csrfmiddlewaretoken: page.querySelector(TOKEN)?.value,
    username: form.querySelector("#username").value,
    password: form.querySelector("#password").value,
  });
  return open(address, { method: "POST", body });
}

async function resend() {
  let answer = await open(form.dataset.resend);
  if (!answer.loggedIn && form.querySelector("#password")?.value) answer = await logIn(answer);
  if (!answer.loggedIn) return answer.page.querySelector(".errornote")?.textContent ?? "Log in first, and then send it again.";
  // Once only, so that a second click sends the same form and is known as a repeat.
  if (!form.dataset.renewed) form.querySelector(TOKEN).value = answer.page.querySelector(TOKEN).value;
  form.dataset.renewed = "yes";
  HTMLFormElement.prototype.submit.call(form);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const refusal = await resend().catch(() => "The server did not answer. Try again.");
  if (!refusal) return;
  document.querySelector("#unsent").textContent = refusal;
  form.dispatchEvent(new Event("input", { bubbles: true })); // so it counts as unsent again
});
