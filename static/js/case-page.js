import { focusFirstField, onChange, refresh } from "./case-forms.js";
import { listenForKeys } from "./case-keys.js";
import { showContent } from "./content.js";
import { dropDraft } from "./drafts.js";
import { followNews } from "./news.js";
import { toast } from "./toast.js";

const BOARD_ADDRESS = "flakeboard:board";

function typeIn(selector) {
  const form = document.querySelector(selector);
  if (form) focusFirstField(form);
}

listenForKeys({
  i: () => typeIn(".case-next .case-form"),
  c: () => typeIn("#inline-comment-form"),
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.closest("#content .case-form")) event.target.blur();
});

/** A half-written form stays as it is, with the `seen` values that its writer saw. */
function keepDrafts(change, fresh) {
  for (const form of document.querySelectorAll("#content .case-form")) {
    const superseded = form === change.from || (form.dataset.caseForm === "move" && (change.moved || change.action === "diagnose"));
    if (superseded && change.action === "diagnose") dropDraft(form); // it was carried into that form
    if (superseded) form.reset();
    const kept = form.hasAttribute("data-hold-refresh") && !superseded;
    // So does its panel, although somebody else's change may have left the page with no such step.
    const holder = form.closest(".case-next .panel") ?? form;
    holder.toggleAttribute("hx-morph-skip", kept);
    if (kept && !fresh.querySelector(`#${holder.id}`)) fresh.querySelector(".case-next").prepend(holder.cloneNode(true));
  }
}

onChange(async (change) => {
  if (change.page !== location.pathname) return location.assign(change.page);
  // The form that was sent is about to be emptied or replaced, so the focus goes to its section and the keys work again.
  if (change.from?.matches("#content .case-form")) change.from.closest("[tabindex]").focus({ preventScroll: true });
  await refresh((fresh) => keepDrafts(change, fresh));
});

followNews(showContent);

addEventListener("beforeunload", (event) => {
  const drafts = document.querySelectorAll("#content [data-hold-refresh] textarea");
  if ([...drafts].some((field) => field.value.trim())) event.preventDefault();
});

async function textAt(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(response.statusText);
  return new Blob([await response.text()], { type: "text/plain" });
}

document.addEventListener("click", async (event) => {
  const back = event.target.closest("#back");
  const board = sessionStorage.getItem(BOARD_ADDRESS)?.split("?");
  if (back && board?.[0] === back.pathname) back.search = board[1] ?? "";

  const source = event.target.closest("[data-copy-from]")?.dataset.copyFrom;
  if (!source) return;
  try {
    // The write begins before the text arrives, since a browser may allow it only during the click.
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": textAt(source) })]);
    toast("Copied");
  } catch {
    toast("The page could not copy it. Download it instead.");
  }
});
