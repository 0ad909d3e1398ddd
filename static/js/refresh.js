// While the analysis is behind the uploads, fetch the page again until it has caught up, then show the result.
const FIRST_WAIT_MS = 700;
const LONGEST_WAIT_MS = 15000;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const notice = () => document.getElementById("stale");

// A form marked data-in-url is a filter: what it holds comes back with the page.
const EDITABLE = "#content :is(input, textarea, select):not([type=hidden], [data-in-url] *)";

function isEdited(field) {
  if (field.type === "checkbox" || field.type === "radio") return field.checked !== field.defaultChecked;
  if (field.type !== "select-one") return field.value !== field.defaultValue;
  return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
}

function isInUse() {
  return (
    document.activeElement?.matches(EDITABLE) ||
    [...document.querySelectorAll(EDITABLE)].some(isEdited) ||
    document.querySelector("dialog[open], details.menu[open], .sortable-chosen, .htmx-request, [data-hold-refresh]")
  );
}

/** The page's new content, or null while there is none to show. */
async function fetchSettled() {
  const address = location.href;
  try {
    const response = await fetch(address, { headers: { Accept: "text/html" } });
    if (response.redirected) {
      if (!isInUse()) location.reload(); // The sign-in has ended.
      return null;
    }
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const settled = response.ok && !page.getElementById("stale") && address === location.href;
    return settled ? page.getElementById("content") : null;
  } catch {
    return null; // The server is away; the next round tries again.
  }
}

function offerReload() {
  notice().querySelector("[data-waiting]").hidden = true;
  notice().querySelector("[data-ready]").hidden = false;
}

async function follow() {
  for (let wait = FIRST_WAIT_MS; notice(); wait = Math.min(wait * 1.5, LONGEST_WAIT_MS)) {
    await pause(wait);
    const content = document.hidden ? null : await fetchSettled();
    if (!content) continue;
    if (isInUse()) {
      offerReload();
      continue;
    }
    const target = document.getElementById("content");
    await htmx.swap({ text: content.innerHTML, target, sourceElement: target, swap: "innerMorph" });
    notice().remove();
    document.dispatchEvent(new CustomEvent("flakeboard:refreshed"));
  }
}

follow();
