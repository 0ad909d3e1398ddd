// The one menu that every card shares.
const EDGE = 8;
const STEPS = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };

const menu = () => document.getElementById("card-menu");
const items = () => [...menu().querySelectorAll("button:not([hidden])")];

export const isMenuOpen = () => menu()?.matches(":popover-open");

export function openMenu(anchor, cards) {
  for (const item of menu().querySelectorAll("[data-one-case]")) item.hidden = cards.length > 1;
  menu().togglePopover(true);
  const mark = (open) => {
    anchor.ariaExpanded = open;
    anchor.toggleAttribute("data-hold-refresh", open);
  };
  mark(true);
  menu().addEventListener("beforetoggle", () => mark(false), { once: true });
  const from = anchor.getBoundingClientRect();
  const { width, height } = menu().getBoundingClientRect();
  const top = from.bottom + height + EDGE > innerHeight ? from.top - height : from.bottom;
  menu().style.left = `${Math.max(EDGE, Math.min(from.left, innerWidth - width - EDGE))}px`;
  menu().style.top = `${Math.max(EDGE, top)}px`;
  items()[0].focus();
}

export function closeMenu() {
  menu().togglePopover(false);
}

document.addEventListener("keydown", (event) => {
  if (!isMenuOpen()) return;
  if (event.key in STEPS) items().at((items().indexOf(event.target) + STEPS[event.key]) % items().length).focus();
  else if (["Escape", "Tab", "ArrowLeft", "ArrowRight", "h", "l"].includes(event.key)) closeMenu();
  else return;
  event.preventDefault();
});
