// What is typed into a form stays with the tab until it is saved or discarded: through a reload, another
// page, or signing in again. A field's draft keeps what the person saw in it, so a clash is still noticed.
import { isEdited } from "./content.js";

const PREFIX = "flakeboard:draft:";
const SENT = "flakeboard:sent";
const FORMS = "form:has(input[name=seen]), form[data-draft]";
// An address may be a secret.
const FIELDS = ":is(input, textarea, select)[name]:not([type=hidden], [type=password], [type=url], :disabled)";

const keyOf = (form) => PREFIX + new URL(form.action).pathname;
const load = (form) => JSON.parse(sessionStorage.getItem(keyOf(form)) ?? "{}");
const fieldsOf = (form) => [...form.elements].filter((field) => field.matches(FIELDS));
const isBox = (field) => field.type === "checkbox" || field.type === "radio";
const idOf = (field) => (isBox(field) ? `${field.name}=${field.value}` : field.name);
const seenIn = (form) => JSON.parse(form.elements.seen?.value ?? "{}");
const property = (field) => (isBox(field) ? "checked" : "value");

/** `draft` without this form's fields. A case's forms for different stages share an address. */
function withoutFieldsOf(form, draft) {
  for (const field of fieldsOf(form)) delete draft[idOf(field)];
  return draft;
}

function store(form, draft) {
  if (Object.keys(draft).length) sessionStorage.setItem(keyOf(form), JSON.stringify(draft));
  else sessionStorage.removeItem(keyOf(form));
}

/** A refused form comes back with the typed text as its default, so that text is kept until it is saved. */
export function keepDraft(form) {
  const [before, seen] = [load(form), seenIn(form)];
  const refused = document.querySelector("[data-refusal], [aria-invalid]");
  const draft = withoutFieldsOf(form, { ...before });
  for (const field of fieldsOf(form)) {
    if (isEdited(field) || (refused && idOf(field) in before)) {
      draft[idOf(field)] = { value: field[property(field)], seen: isBox(field) ? undefined : seen[field.name] };
    }
  }
  store(form, draft);
}

export function dropDraft(form) {
  store(form, withoutFieldsOf(form, load(form)));
  form.querySelector("[data-restored]")?.remove();
}

export function restoreDraft(form) {
  const [draft, seen] = [load(form), seenIn(form)];
  const restored = fieldsOf(form).filter((field) => idOf(field) in draft && !isEdited(field) && field[property(field)] !== draft[idOf(field)].value);
  if (!restored.length) return;
  for (const field of restored) {
    field[property(field)] = draft[idOf(field)].value;
    if (draft[idOf(field)].seen !== undefined) seen[field.name] = draft[idOf(field)].seen;
  }
  const notice = document.getElementById("restored-draft").content.firstElementChild.cloneNode(true);
  if (form.elements.seen) {
    notice.dataset.restored = form.elements.seen.value;
    form.elements.seen.value = JSON.stringify(seen);
  }
  form.querySelector("[data-restored]")?.remove();
  form.querySelector(":scope > :not(header, input)").before(notice);
  form.toggleAttribute("data-hold-refresh", true);
}

function restoreAll() {
  for (const form of document.querySelectorAll(FORMS)) restoreDraft(form);
}

document.addEventListener("input", ({ target: { form } }) => form?.matches(FORMS) && keepDraft(form));

document.addEventListener("click", (event) => {
  const form = event.target.closest("[data-discards-draft], [data-cancel]")?.closest("form");
  if (!form) return;
  const seen = form.querySelector("[data-restored]")?.dataset.restored;
  if (seen) form.elements.seen.value = seen;
  dropDraft(form);
  form.reset();
}, true);

// On the window, so that it hears whether a script has sent the form in place.
addEventListener("submit", ({ target: form, defaultPrevented }) => {
  if (form.matches("[action$='/sign-out']")) sessionStorage.clear();
  else if (!defaultPrevented && form.matches(FORMS)) sessionStorage.setItem(SENT, keyOf(form));
});

// The page after a form says how it went. After an error, or none at all, the draft is all that is left of it.
const failed = document.querySelector("#error-page, [data-refusal], [aria-invalid]") || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
if (!failed) sessionStorage.removeItem(sessionStorage.getItem(SENT));
sessionStorage.removeItem(SENT);

document.addEventListener("flakeboard:refreshed", restoreAll);
restoreAll();
