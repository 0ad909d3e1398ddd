// Drag, keys and the menu all come down to `move` and `open`, on the selection or else on one card.
import * as cursor from "./board-cursor.js";
import { closeMenu, isMenuOpen, openMenu } from "./board-menu.js";
import { onChange, openForm, refresh, send } from "./case-forms.js";
import { listenForKeys } from "./case-keys.js";
import { morphInto } from "./content.js";
import { followNews } from "./news.js";
import { toast } from "./toast.js";

const BOARD_ADDRESS = "flakeboard:board";
const LONG_PRESS_MS = 250;

// A viewer's board has no menu.
const mayWrite = Boolean(document.getElementById("card-menu"));

const stages = () => [...document.querySelectorAll("[data-move]")].map((button) => button.dataset.move);
const listed = (cards, name) => cards.map((card) => card.dataset[name]).join(",");
const addressOf = (cards, form) => `${document.getElementById("results").dataset.cases}/${listed(cards, "case")}/${form}`;

function targets(card = cursor.focusedCard()) {
  const selected = cursor.selectedCards();
  return selected.length ? selected : card ? [card] : [];
}

// Keys can come faster than answers. Each waits for the one before, and for the board to show its result.
let pending = Promise.resolve();
let redrawn = Promise.resolve();

function inTurn(task) {
  pending = pending
    .then(() => redrawn)
    .then(() => document.querySelector("dialog[open]") || task())
    .catch(reportError);
}

function decide(act) {
  closeMenu();
  inTurn(() => {
    const cards = targets();
    return cards.length ? act(cards) : toast("Choose a card first: press j, or select some.");
  });
}

async function move(cards, stage) {
  const moving = cards.filter((card) => card.dataset.stage !== stage);
  if (!stage || !moving.length) return false;
  const seen = Object.fromEntries(moving.map((card) => [`stage:${card.dataset.case}`, card.dataset.seen]));
  const body = new URLSearchParams({ stage, seen: JSON.stringify(seen), at_once: true });
  return send(addressOf(moving, "move"), body);
}

function open(cards, form) {
  return openForm(addressOf(cards, form === "ask" && "waiting" in cards[0].dataset ? "answer" : form));
}

const moveBy = (steps) => decide((cards) => move(cards, stages()[stages().indexOf(cards[0].dataset.stage) + steps]));
const withCard = (act) => () => inTurn(() => cursor.focusedCard() && act(cursor.focusedCard()));

/** A card that is pointed at stands for the selection only if it is part of it. */
function pointAt(card) {
  if (!cursor.selectedCards().includes(card)) cursor.clearSelection();
  cursor.focusCard(card);
}

function showMenu(anchor) {
  const card = anchor.closest(".card");
  if (card) pointAt(card);
  openMenu(anchor, targets());
}

async function loadMore(link) {
  const last = link.parentElement.previousElementSibling.id;
  history.replaceState(history.state, "", link.href);
  await refresh();
  cursor.focusCard(document.querySelector(`#${last} + .card`));
}

const steps = { j: [1, 0], ArrowDown: [1, 0], k: [-1, 0], ArrowUp: [-1, 0], h: [0, -1], ArrowLeft: [0, -1], l: [0, 1], ArrowRight: [0, 1] };
const stepKeys = Object.entries(steps).map(([key, way]) => [key, () => inTurn(() => cursor.step(...way, loadMore))]);
const decisionKeys = {
  "[": () => moveBy(-1),
  "]": () => moveBy(1),
  m: withCard((card) => openMenu(card.querySelector("[data-card-menu]"), targets())),
  x: withCard(cursor.toggle),
  X: withCard((card) => cursor.selectColumn(card.parentElement)),
  Escape: cursor.clearSelection,
};
listenForKeys({ ...Object.fromEntries(stepKeys), ...(mayWrite && decisionKeys) });

document.addEventListener("keydown", (event) => {
  if (event.target.matches("[type=search]") && event.key === "ArrowDown") cursor.focusCard(document.querySelector(".card"));
});

function clickCard(card, event) {
  const selecting = event.target.matches("[type=checkbox]") || (event.shiftKey && mayWrite);
  if (selecting) {
    if (event.target.closest("a")) event.preventDefault();
    cursor.toggle(card, event.shiftKey);
    cursor.focusCard(card);
  } else if (!event.target.closest("a, label")) {
    const { href } = card.querySelector(".card-name");
    if (event.ctrlKey || event.metaKey) window.open(href);
    else location.assign(href);
  }
}

const CLICKS = {
  "[data-move]": (button) => decide((cards) => move(cards, button.dataset.move)),
  "[data-form]": (button) => decide((cards) => open(cards, button.dataset.form)),
  "[data-card-menu]": showMenu,
  "[data-selects-column]": (button) => cursor.selectColumn(button.closest(".column")),
  "[data-clears-selection]": cursor.clearSelection,
  "[data-more]": (link, event) => {
    event.preventDefault();
    inTurn(() => loadMore(link));
  },
  ".card": clickCard,
};

document.addEventListener("click", (event) => {
  const selector = Object.keys(CLICKS).find((each) => event.target.closest(each));
  if (selector) CLICKS[selector](event.target.closest(selector), event);
});

onChange((change) => {
  cursor.clearSelection();
  const before = cursor.place();
  // Closing is done with a card, so the next one comes up, as in an inbox.
  redrawn = refresh().then(() => cursor.restoreFocus(before, change.action !== "close"));
  return redrawn;
});

followNews(async (page) => {
  const card = cursor.focusedCard();
  await morphInto(page.getElementById("results"));
  // If the card has gone, no neighbour takes the focus: the next key was not meant for it.
  if (card) document.querySelector(`#${card.id} .card-name`)?.focus({ preventScroll: true });
});

/** The card shows where it was dropped only while the server is asked. Columns are ordered by impact, not by hand. */
async function drop({ item, from, to, oldIndex }) {
  if (from === to) return;
  pointAt(item);
  item.toggleAttribute("data-hold-refresh", true);
  const moved = await move(targets(item), to.dataset.stage);
  item.removeAttribute("data-hold-refresh");
  if (!moved) from.insertBefore(item, from.children[oldIndex] ?? null);
}

function setUp() {
  if (!mayWrite) return;
  for (const list of document.querySelectorAll(".column .cards")) {
    if (Sortable.get(list)) continue;
    Sortable.create(list, {
      group: "cases",
      draggable: ".card",
      filter: "button, label",
      preventOnFilter: false,
      sort: false,
      forceFallback: true,
      fallbackOnBody: true,
      fallbackTolerance: 4,
      delay: LONG_PRESS_MS,
      delayOnTouchOnly: true,
      onEnd: drop,
    });
  }
  cursor.showSelection();
}

document.addEventListener("flakeboard:refreshed", () => {
  setUp();
  if (document.activeElement === document.body && !isMenuOpen()) cursor.restoreFocus();
});
document.addEventListener("htmx:after:swap", setUp);
document.getElementById("form-dialog").addEventListener("close", async () => {
  await redrawn;
  if (document.activeElement === document.body) cursor.restoreFocus();
});
addEventListener("pageshow", (event) => {
  // A board that the browser kept from before may no longer be true.
  if (event.persisted) refresh();
  else if (/^#case-\d+$/.test(location.hash)) cursor.focusCard(document.querySelector(location.hash));
});
addEventListener("pagehide", () => sessionStorage.setItem(BOARD_ADDRESS, location.pathname + location.search));

setUp();
