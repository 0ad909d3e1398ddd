// Bringing a page's content up to date in place.

// A form marked data-in-url is a filter: what it holds comes back with the page.
const EDITABLE = "#content :is(input, textarea, select):not([type=hidden], [data-in-url] *)";
const BUSY = "dialog[open], details.menu[open], .sortable-chosen, .htmx-request, #content [data-hold-refresh]";

export function isEdited(field) {
  if (field.type === "checkbox" || field.type === "radio") return field.checked !== field.defaultChecked;
  if (field.type !== "select-one") return field.value !== field.defaultValue;
  return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
}

/** Whether somebody is in the middle of something that new content would disturb. */
export function isInUse() {
  return Boolean(document.activeElement?.matches(EDITABLE) || [...document.querySelectorAll(EDITABLE)].some(isEdited) || document.querySelector(BUSY));
}

/** The `page` at this address as it is now. There is none if the server is away, refuses, or has `signedOut` the person. */
export async function fetchPage(address) {
  try {
    const response = await fetch(address, { headers: { Accept: "text/html" } });
    if (response.redirected) return { signedOut: true };
    return response.ok ? { page: new DOMParser().parseFromString(await response.text(), "text/html") } : {};
  } catch {
    return {};
  }
}

/** Makes the element with the same id like `fresh`, touching only what differs. */
export function morphInto(fresh) {
  const target = document.getElementById(fresh.id);
  Object.assign(target.dataset, fresh.dataset);
  return htmx.swap({ text: fresh.innerHTML, target, sourceElement: target, swap: "innerMorph" });
}

export async function showContent(page) {
  await morphInto(page.getElementById("content"));
  document.dispatchEvent(new CustomEvent("flakeboard:refreshed"));
}
