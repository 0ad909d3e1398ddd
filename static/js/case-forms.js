// The forms that change cases. Each has a page of its own; here they open in a dialog and are sent in place.
import { fetchPage, isEdited, showContent } from "./content.js";
import { dropDraft, keepDraft, restoreDraft } from "./drafts.js";
import { toast } from "./toast.js";

const FIELDS = "input:not([type=hidden], [type=radio]), textarea, select";

// Outside #content, which a refresh replaces.
const dialog = document.body.appendChild(document.createElement("dialog"));
dialog.id = "form-dialog";
dialog.setAttribute("aria-labelledby", "form-title");
let showChange = null;

/** The page decides what to show once a change is accepted. The form stays busy until `handler` resolves. */
export function onChange(handler) {
  showChange = handler;
}

/** The server's answer, as `done` or as a `form` to fill in. With neither, the reason has been shown. */
async function ask(address, body) {
  try {
    const response = await fetch(address, { method: body ? "POST" : "GET", body, headers: { Accept: "application/json, text/html" } });
    if (response.redirected || response.status === 401) {
      toast("You are no longer signed in. Load the page again to sign in: what you typed is kept.");
      return {};
    }
    if (response.ok && response.headers.get("Content-Type")?.includes("json")) return { done: await response.json() };
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const form = page.querySelector(".case-form");
    if (!form) toast(page.querySelector("#error-page .soft")?.textContent ?? `The server answered ${response.status}. Try again.`);
    return { form };
  } catch {
    toast("The server did not answer. Check the connection and try again.");
    return {};
  }
}

export function focusFirstField(form) {
  const wanted = ["[aria-invalid]", "[data-refusal]", "[type=radio]:not(fieldset:has(:checked) *)", FIELDS, "footer .button"];
  const field = wanted.flatMap((selector) => [...form.querySelectorAll(selector)]).find((each) => each.checkVisibility());
  field?.focus();
  if (field?.matches("input:not([aria-invalid])")) field.select();
}

/** Whoever begins the next step and then skips ahead does not have to type it again. */
function carryDraftInto(form) {
  const begun = document.querySelector("#inline-move-form[data-hold-refresh]");
  for (const { name, value } of begun?.querySelectorAll(FIELDS) ?? []) {
    if (form.elements[name]?.value === "") form.elements[name].value = value;
  }
}

function show(form) {
  restoreDraft(form);
  carryDraftInto(form);
  dialog.replaceChildren(form);
  if (!dialog.open) dialog.showModal();
  focusFirstField(form);
}

export async function openForm(address) {
  const { form } = await ask(address);
  if (form) show(form);
}

/** Whether the change was made; if not, a form has taken over. `from` is the form that was filled in, if any. */
export async function send(address, body, from = null) {
  const { done, form } = await ask(address, body);
  if (done) {
    if (from) dropDraft(from);
    dialog.close();
    dialog.replaceChildren();
    toast(done.message);
    await showChange({ ...done, action: address.split("/").at(-1), from });
  } else if (form && from?.matches(".case-form")) {
    from.replaceWith(form);
    keepDraft(form);
    focusFirstField(form);
  } else if (form) {
    show(form);
  }
  return Boolean(done);
}

let latestRefresh = 0;

/** Shows the page as it is now. `prepare` may adjust the fresh content first. */
export async function refresh(prepare) {
  const mine = ++latestRefresh;
  const address = location.href;
  const { page } = await fetchPage(address);
  if (!page) return toast("The page could not be brought up to date. Load it again.");
  if (mine !== latestRefresh || address !== location.href) return;
  prepare?.(page.getElementById("content"));
  await showContent(page);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-case-form]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await send(form.action, new URLSearchParams(new FormData(form, event.submitter)), form);
  form.ariaBusy = null;
});

// A form that is emptied again no longer counts as in use, or its page would never refresh.
document.addEventListener("input", (event) => {
  const form = event.target.closest(".case-form");
  const isRefused = Boolean(form?.querySelector("[data-refusal], [aria-invalid]"));
  form?.toggleAttribute("data-hold-refresh", isRefused || [...form.querySelectorAll("input, textarea, select")].some(isEdited));
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-opens-form], dialog [data-cancel]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.matches("[data-opens-form]")) return void openForm(link.href);
  dialog.close();
  dialog.replaceChildren();
});

document.addEventListener("keydown", (event) => {
  const form = event.target.closest(".case-form");
  if (!form || event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.querySelector("footer button")?.click();
});
