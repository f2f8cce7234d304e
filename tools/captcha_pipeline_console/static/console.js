// Every page works without this script. It keeps live pages current, and saves a few clicks.
"use strict";

function isBeingRead(region) {
  const selection = document.getSelection();
  const isSelected = !selection.isCollapsed && region.contains(selection.anchorNode);
  return isSelected || region.querySelector("details[open], :active") !== null;
}

function replaceRegion(region, fresh) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  if (region.innerHTML === fresh.innerHTML || isBeingRead(region)) return;
  const scrolled = [...region.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  region.replaceChildren(...fresh.childNodes);
  region.querySelectorAll(".scroll").forEach((box, index) => { box.scrollLeft = scrolled[index] ?? 0; });
  if (focused) {
    const name = (element) => element.getAttribute("aria-label") ?? element.getAttribute("href") ?? element.textContent;
    [...region.querySelectorAll(focused.tagName)].find((one) => name(one) === name(focused))?.focus({ preventScroll: true });
  }
}

async function refresh() {
  const warning = document.getElementById("offline");
  try {
    const reply = await fetch(location.href, { headers: { "X-Refresh": "1" } });
    if (!reply.ok) throw new Error(reply.statusText);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const region of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(region.id);
      if (fresh) replaceRegion(region, fresh);
      else location.reload();  // the page has become another, as when a batch ends
    }
    document.body.dataset.refresh = page.body.dataset.refresh;
    warning.hidden = true;
  } catch {
    warning.hidden = false;
  }
}

function keepCurrent() {
  const seconds = Number(document.body.dataset.refresh);
  if (!seconds) return;
  setTimeout(async () => {
    if (!document.hidden) await refresh();
    keepCurrent();
  }, seconds * 1000);
}

function followSelection(form, changed) {
  const boxes = [...form.querySelectorAll("[data-selects]")];
  const all = form.querySelector("[data-selects-all]");
  if (changed === all) boxes.forEach((box) => { box.checked = all.checked; });
  const count = boxes.filter((box) => box.checked).length;
  all.checked = count === boxes.length;
  all.indeterminate = count > 0 && !all.checked;
}

function checkSize(form) {
  const inputs = [...form.querySelectorAll("input[type=file]")];
  const files = inputs.flatMap((input) => [...input.files]);
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  inputs[0].setCustomValidity(bytes > Number(form.dataset.maxBytes) ? form.dataset.tooLarge : "");
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-selects], [data-selects-all]")) followSelection(target.form, target);
  if (target.matches("[data-max-bytes] input[type=file]")) checkSize(target.form);
});
document.addEventListener("submit", ({ submitter }) => submitter?.classList.add("busy"));
window.addEventListener("pageshow", () => document.querySelectorAll(".busy").forEach((one) => one.classList.remove("busy")));
document.querySelectorAll("[data-selects-all]").forEach((box) => { box.hidden = false; });
keepCurrent();
