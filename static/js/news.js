// Shows what other people and the analysis have changed, while the page is in view and not in use.
import { fetchPage, isInUse } from "./content.js";

const ASK_EVERY_MS = 10000;

const shown = () => document.querySelector("[data-revision]").dataset;

async function latestRevision() {
  const response = await fetch(shown().news, { redirect: "manual" }).catch(() => null);
  return response?.ok ? response.text() : null;
}

async function showNews(show) {
  const [address, { revision }] = [location.href, shown()];
  if ([revision, null].includes(await latestRevision())) return;
  const { page } = await fetchPage(address);
  // Meanwhile the person may have begun something, or have been shown a page that is newer still.
  if (page && !isInUse() && address === location.href && revision === shown().revision) await show(page);
}

/** `show` is given the page as it now is. */
export function followNews(show) {
  let asking = false;

  async function ask() {
    if (asking || document.hidden || isInUse()) return;
    asking = true;
    await showNews(show).finally(() => (asking = false));
  }

  setInterval(ask, ASK_EVERY_MS);
  document.addEventListener("visibilitychange", ask);
}
