"use strict";
// The pairs are in the page already. This shows one, keeps the answers and saves them.
const byId = (id) => document.getElementById(id);
const { name, header, pairs } = JSON.parse(byId("sheet").textContent);
const screens = [...document.querySelectorAll("article"), byId("end")];

// Each answer has an entry of its own, so two tabs never overwrite each other's.
const unstored = new Map();
function recall(key) {
  try {
    return unstored.get(key) ?? localStorage.getItem(`wed-${key}`) ?? "";
  } catch {
    byId("forgetful").hidden = false;
    return "";
  }
}
function remember(key, value) {
  try {
    localStorage.setItem(`wed-${key}`, value);
    unstored.delete(key);
  } catch {
    unstored.set(key, value);
    byId("forgetful").hidden = false;
  }
}

const page = `${name}-${pairs[0].key}-${pairs.at(-1).key}`;
const answers = () => pairs.map(({ key }) => recall(key));
const unsaved = () => answers().some(Boolean) && recall(`saved-${page}`) !== answers().join();
let at = 0;

function show(said = "") {
  const all = answers();
  const [yes, no] = ["yes", "no"].map((word) => all.filter((given) => given === word).length);
  const [given, ended, skipped] = [all[at], at === pairs.length, pairs.length - yes - no];
  screens.forEach((screen, n) => (screen.hidden = n !== at));
  const place = ended ? `${pairs.length} pairs` : `Pair ${at + 1} of ${pairs.length}`;
  byId("tally").textContent = `${place} · ${yes} yes, ${no} no`;
  document.querySelector("progress").value = yes + no;
  byId("said").textContent = given ? `You answered ${given}.` : said;
  byId("clear").hidden = !given;
  for (const word of ["yes", "no"]) byId(word).setAttribute("aria-pressed", given === word);
  for (const id of ["yes", "no", "skip"]) byId(id).disabled = ended;
  byId("skip").firstChild.textContent = given ? "Next" : "Skip";
  byId("back").disabled = at === 0;
  byId("skipped").hidden = !skipped;
  byId("skipped").textContent = `Go to the ${skipped} unanswered`;
  byId("save").disabled = !(yes + no);
  byId("save").textContent = yes + no && !unsaved() ? "Save again" : "Save answers";
  byId("save").classList.toggle("urgent", unsaved());
}

function go(to, said) {
  at = Math.max(0, Math.min(to, pairs.length));
  remember(`at-${page}`, String(at));
  show(said);
  scrollTo(0, 0);
}

function answer(word) {
  remember(pairs[at].key, word);
  const next = answers().indexOf("", at + 1);
  go(next < 0 ? pairs.length : next, `Pair ${at + 1}: ${word}.`);
}

function save() {
  const all = answers();
  const lines = pairs.flatMap(({ line }, n) => (all[n] ? [`${line}"${all[n]}"\r\n`] : []));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([header, ...lines], { type: "text/csv" }));
  link.download = name;
  link.click();
  remember(`saved-${page}`, all.join());
  show(`Saved ${name} among your downloads.`);
}

const actions = {
  yes: () => answer("yes"),
  no: () => answer("no"),
  skip: () => go(at + 1),
  back: () => go(at - 1),
  clear: () => (remember(pairs[at].key, ""), show()),
  skipped: () => go(answers().indexOf("")),
  save,
};
for (const [id, action] of Object.entries(actions)) {
  byId(id).addEventListener("click", (event) => {
    if (event.detail) byId(id).blur(); // or the space bar, meant to scroll, would answer
    if (event.detail > 1 && (id === "yes" || id === "no")) return; // the next pair is unread
    action();
  });
}

const keys = { y: "yes", n: "no", s: "skip", b: "back", c: "clear" };
const arrows = { ArrowRight: "skip", ArrowLeft: "back" };
addEventListener("keydown", (event) => {
  // A keyboard without Latin letters goes by the key's place.
  const letter = /^[a-z]$/i.test(event.key) ? event.key : event.code.replace("Key", "");
  const id = arrows[event.key] ?? keys[letter.toLowerCase()];
  if (!id || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.repeat && (id === "yes" || id === "no")) return;
  if (!byId(id).hidden) byId(id).click();
});
addEventListener("storage", () => show());
addEventListener("beforeunload", (event) => unstored.size && unsaved() && event.preventDefault());
go(Number(recall(`at-${page}`)));
