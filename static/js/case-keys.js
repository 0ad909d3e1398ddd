// One key for each decision. A key presses the control that names it in `data-key`, or runs a handler.
const TYPING = "input:not([type=checkbox]), textarea, select";

export function listenForKeys(handlers) {
  document.addEventListener("keydown", (event) => {
    // AltGr, which some layouts need for the brackets, arrives as Ctrl and Alt together.
    const chord = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
    if (chord || event.defaultPrevented || event.target.matches(TYPING)) return;
    if (document.querySelector("dialog[open]") || (event.key.length > 1 && document.querySelector("details.menu[open]"))) return;
    const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key.split(" ").includes(event.key));
    if (!control && !handlers[event.key]) return;
    event.preventDefault();
    if (!control) handlers[event.key]();
    else if (!event.repeat) control.click();
  });

  document.addEventListener("click", (event) => {
    if (event.target.closest("[data-shows-keys]")) document.getElementById("key-help").showModal();
  });
}
