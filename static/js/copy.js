import { toast } from "./toast.js";

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const shown = button.parentElement.querySelector("pre");
  try {
    await navigator.clipboard.writeText(button.dataset.copy || shown.textContent);
    toast("Copied");
  } catch {
    // Browsers offer the clipboard only over HTTPS and on loopback.
    if (shown) getSelection().selectAllChildren(shown);
    toast("This browser does not let the page copy. Copy the text by hand.");
  }
});
