// A blocking script, unlike the others: the chosen theme must hold before the first paint.
(() => {
  const KEY = "flakeboard-theme";
  const page = document.documentElement;

  function apply(theme) {
    page.dataset.theme = theme;
    for (const button of document.querySelectorAll("[data-set-theme]")) {
      button.setAttribute("aria-pressed", button.dataset.setTheme === theme);
    }
  }

  // Browsers that are set to keep nothing throw on any use of storage.
  function withStorage(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  }

  page.classList.add("scripted");
  apply(withStorage((storage) => storage.getItem(KEY)) ?? "system");
  document.addEventListener("DOMContentLoaded", () => apply(page.dataset.theme));
  document.addEventListener("click", (event) => {
    const theme = event.target.closest("[data-set-theme]")?.dataset.setTheme;
    if (!theme) return;
    apply(theme);
    withStorage((storage) => storage.setItem(KEY, theme));
  });
})();
