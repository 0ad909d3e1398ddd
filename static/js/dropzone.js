// Files and folders dropped anywhere on the page go into the form's file field, which works without this too.
const MOST_NAMED = 6;
// A folder of reports also holds logs, screenshots and the like.
const REPORT = /\.(xml|xml\.gz|zip|tar|tar\.gz|tgz)$/i;
const NEVER_REPORTS = /^(\.git|\._.*|__MACOSX|node_modules)$/;

const field = () => document.querySelector(".dropzone input");
const outcome = () => document.getElementById("outcome");
const say = (text) => (document.getElementById("chosen").textContent = text);
const INVITATION = document.getElementById("chosen")?.textContent;

function showChosen(leftOut = 0) {
  const names = [...field().files].map((file) => file.name);
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  const others = leftOut ? `. Left out, as neither XML nor an archive: ${leftOut} ${leftOut === 1 ? "file" : "files"}` : "";
  say(names.length ? names.slice(0, MOST_NAMED).join(", ") + more + others : INVITATION);
  // An answer was about other files.
  for (const choice of document.querySelectorAll("#several input")) choice.checked = false;
  askAboutSeveral(names.length > 1);
}

/** A month of runs stored as one, or one run stored as many, gives wrong rates, so neither is the default. */
function askAboutSeveral(ask) {
  const question = document.getElementById("several");
  question.hidden = question.disabled = !ask;
  question.querySelector("input").required = true;
}

/** Every file below a folder, as entries. A reader gives only some at a time. */
async function* entriesIn(folder) {
  const reader = folder.createReader();
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const entry of some.filter((each) => !NEVER_REPORTS.test(each.name))) {
      if (entry.isDirectory) yield* entriesIn(entry);
      else yield entry;
    }
  }
}

/** `dropped` has a file and, where the browser gives one, an entry for each thing. */
async function choose(dropped) {
  const chosen = new DataTransfer();
  let leftOut = 0;
  for (const { file, entry } of dropped) {
    if (!entry?.isDirectory) {
      chosen.items.add(file);
      continue;
    }
    for await (const inner of entriesIn(entry)) {
      if (!REPORT.test(inner.name)) leftOut += 1;
      else chosen.items.add(new File([await new Promise((...ends) => inner.file(...ends))], inner.fullPath.slice(1)));
    }
  }
  field().files = chosen.files;
  showChosen(leftOut);
  if (!chosen.files.length) say("That folder holds no XML file and no archive.");
}

const highlight = (on) => field().closest(".dropzone").classList.toggle("dragging", on);
const carriesFiles = (event) => field() && event.dataTransfer.types.includes("Files");

document.addEventListener("change", (event) => event.target === field() && showChosen());
document.addEventListener("dragleave", () => field() && highlight(false));

document.addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  highlight(true);
});

document.addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  highlight(false);
  // The items are gone once this event is over.
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const dropped = items.map((item) => ({ file: item.getAsFile(), entry: item.webkitGetAsEntry() }));
  field().value = "";
  say("Reading…");
  choose(dropped).catch((error) => say(`That could not be read: ${error.message}`));
});

// If no answer comes, the last receipt must not pass for this upload's.
document.addEventListener("htmx:before:request", () => outcome().querySelector("section")?.remove());

document.addEventListener("htmx:after:swap", () => {
  if (outcome().querySelector("[data-all-stored]")) {
    field().form.reset();
    showChosen();
  }
  // What was read comes below the form, often out of sight.
  outcome().scrollIntoView({ block: "nearest" });
  if (outcome().querySelector("[data-asks-about-several]")) {
    askAboutSeveral(true);
    document.querySelector("#several input").focus();
  }
});

if (field()) askAboutSeveral(field().files.length > 1);
