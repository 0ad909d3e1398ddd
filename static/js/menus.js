// A <details class="menu"> opens without any script. This closes it, and adds the arrow keys.
const STEPS = { ArrowDown: 1, ArrowUp: -1 };

document.addEventListener("click", (event) => {
  const chosen = event.target.closest(".menu-items :is(a, button)");
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (chosen || !menu.contains(event.target)) menu.open = false;
  }
});

// One that opens near the window's lower edge, as a confirmation in a long list does, is scrolled into view.
document.addEventListener("toggle", (event) => {
  if (event.target.matches("details.menu[open]")) event.target.querySelector(".menu-items").scrollIntoView({ block: "nearest" });
}, true);

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector("details.menu[open]");
  if (!menu) return;
  if (event.key === "Escape") {
    menu.open = false;
    menu.querySelector("summary").focus();
  } else if (event.key in STEPS && menu.contains(event.target) && !event.target.matches("select")) {
    event.preventDefault();
    const items = [...menu.querySelectorAll("summary, a, button:enabled")];
    items.at((items.indexOf(event.target) + STEPS[event.key]) % items.length).focus();
  }
});
