// A page that is loaded again forgets the file that was chosen. So a form with a preview or a
// question is sent from here, and only its #outcome is replaced.
for (const form of document.querySelectorAll("form[data-keeps-file]")) {
  const outcome = form.querySelector("#outcome");

  form.querySelector("[type=file]").addEventListener("change", () => outcome.replaceChildren());

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const body = new FormData(form, event.submitter);
    form.inert = true;
    try {
      // Following the redirect here would use up its messages.
      const response = await fetch(location.href, { method: "POST", body, redirect: "manual" });
      if (response.type === "opaqueredirect") return location.assign(form.dataset.keepsFile);
      const answer = new DOMParser().parseFromString(await response.text(), "text/html");
      const unsent = answer.querySelector("#unsent");
      if (unsent) return complain(`${unsent.textContent} Reload the page to go on.`);
      if (!response.ok) return complain(`The server refused it: ${response.statusText}.`);
      outcome.replaceChildren(...answer.querySelector("#outcome").childNodes);
    } catch {
      complain("It could not be sent. If the file has changed, choose it again.");
    } finally {
      form.inert = false;
      event.submitter?.focus();
    }
  });

  function complain(textContent) {
    const note = Object.assign(document.createElement("p"), { className: "errornote", textContent });
    outcome.replaceChildren(note);
  }
}
