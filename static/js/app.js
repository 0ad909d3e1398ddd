// What every page does. Listeners sit on the document, so swapped content needs no setting up.
import "./copy.js";
import "./drafts.js";
import "./menus.js";
import "./refresh.js";
import { toast } from "./toast.js";

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.select();
  search.focus();
});

document.addEventListener("htmx:error", (event) => {
  // fetch() rejects with a TypeError when no answer came at all.
  if (event.detail.error instanceof TypeError) toast("The server did not answer. Check the connection and try again.");
});
