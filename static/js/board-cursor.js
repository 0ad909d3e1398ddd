// Which card has the focus, and which are selected. Both are kept by id, because a refresh may redraw any card.
const selected = new Set();
let current = null; // { id, stage, row }
let lastToggled = null;

const lists = () => [...document.querySelectorAll(".cards")];
const cardsOf = (list) => [...list.querySelectorAll(".card")];
const byId = (id) => document.getElementById(id);

export const focusedCard = () => document.activeElement.closest(".card");
export const selectedCards = () => [...document.querySelectorAll(".card")].filter((card) => selected.has(card.id));

export const place = () => current;

function remember(card) {
  if (card) current = { id: card.id, stage: card.dataset.stage, row: cardsOf(card.parentElement).indexOf(card) };
}

export function focusCard(card) {
  remember(card);
  card?.querySelector(".card-name").focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** Down or up a column, or across to the nearest column that has cards. Past the last card, `loadMore` takes over. */
export async function step(rows, columns, loadMore) {
  const card = focusedCard();
  if (!card) return focusCard(byId(current?.id) ?? document.querySelector(".card"));
  const filled = lists().filter((list) => cardsOf(list).length);
  const row = cardsOf(card.parentElement).indexOf(card);
  const list = filled[filled.indexOf(card.parentElement) + columns];
  if (!list) return;
  const cards = cardsOf(list);
  const more = row + rows === cards.length && !columns && list.querySelector("[data-more]");
  if (more) await loadMore(more);
  else focusCard(cards[Math.max(0, Math.min(row + rows, cards.length - 1))]);
}

/** After a refresh: the same card, or the one that took its place if it is gone or was dealt with. */
export function restoreFocus(before = current, follow = true) {
  if (!before || document.querySelector("dialog[open]")) return;
  const same = byId(before.id);
  const cards = cardsOf(byId(`${before.stage}-cards`) ?? document);
  const successor = cards[Math.min(before.row, cards.length - 1)];
  focusCard((follow ? (same ?? successor) : (successor ?? same)) ?? document.querySelector(".card"));
}

export function showSelection() {
  for (const id of selected) if (!byId(id)) selected.delete(id);
  for (const card of document.querySelectorAll(".card")) card.querySelector("[type=checkbox]").checked = selected.has(card.id);
  byId("selection").hidden = !selected.size;
  byId("selected").textContent = `${selected.size} selected`;
}

export function select(cards, wanted = !cards.every((card) => selected.has(card.id))) {
  for (const card of cards) selected[wanted ? "add" : "delete"](card.id);
  showSelection();
}

/** With `range`, also every card between this one and the last that was toggled in its column. */
export function toggle(card, range = false) {
  const cards = cardsOf(card.parentElement);
  const ends = [cards.indexOf(card), range ? cards.indexOf(byId(lastToggled)) : -1].filter((row) => row >= 0);
  select(cards.slice(Math.min(...ends), Math.max(...ends) + 1), !selected.has(card.id));
  lastToggled = card.id;
}

export const selectColumn = (column) => select(cardsOf(column));
export const clearSelection = () => select(selectedCards(), false);

document.addEventListener("focusin", () => remember(focusedCard()));
