// What the pages need beyond links and forms.

const root = document.documentElement;
const all = (selector) => document.querySelectorAll(selector);

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

on("click", "[data-theme-switch]", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const current = localStorage.getItem("theme") ?? system;
  root.dataset.theme = current === "dark" ? "light" : "dark";
  if (root.dataset.theme === system) localStorage.removeItem("theme");
  else localStorage.setItem("theme", root.dataset.theme);
  dispatchEvent(new Event("themechange"));
});

on("click", "[data-opens]", (button) => {
  button.ariaExpanded = String(button.ariaExpanded !== "true");
});

on("click", "[data-back]", () => history.back());

on("click", "[data-copy]", async (button) => {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  // Over plain HTTP there is no clipboard, and the selection has to do.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 2000);
});

for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    for (const menu of all(".menu[open]")) menu.open = menu.contains(target);
  });
}

on("click", ".menu [data-download]", (link) => (link.closest(".menu").open = false));

on("keydown", ".menu[open]", (menu, { key }) => {
  if (key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

on("submit", "form", (form, event) => {
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) event.preventDefault();
  else root.classList.add("leaving");
});

on("click", "a[href^='/']:not([data-download])", (link, event) => {
  const elsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!elsewhere && !(link.hash && link.search === location.search)) root.classList.add("leaving");
});

addEventListener("pageshow", () => root.classList.remove("leaving"));

const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
for (const select of all("[data-zones]")) {
  const own = [...select.options].find((option) => option.value === ownZone);
  const chosen = select.value;
  if (own) select.prepend(own);
  select.value = chosen;
}

async function load(part) {
  const answer = await fetch(part.dataset.load).catch(() => null);
  if (answer?.ok && !answer.redirected) {
    part.innerHTML = await answer.text();
  } else {
    part.firstElementChild.textContent = "This part could not be loaded. Reload to try again.";
  }
  part.ariaBusy = "false";
}

all("[data-load]").forEach(load);
