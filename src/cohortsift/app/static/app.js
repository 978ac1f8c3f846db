// The server draws every page. This saves each control as it changes, and then brings the page up
// to date in place, so that the focus, the scroll and whatever is being typed stay as they are.
const main = document.querySelector("main");
const GONE = "The app is not answering. If it was closed, start it again: your choices are saved.";
/** The controls whose value the server does not have yet. */
const unsaved = new Set();
/** Those whose value it refused, each with the reason. They keep what was typed. */
const refused = new Map();
let saving = Promise.resolve(true);
let [nSaving, turn, timer, lastKey] = [0, 0, 0, -Infinity];

function say(text) {
  const status = document.getElementById("status");
  if (status) status.textContent = text;
}

function complain(text, near) {
  const error = Object.assign(document.createElement("p"), { className: "error", textContent: text });
  error.setAttribute("role", "alert");
  const place = near?.isConnected ? near.closest(".field, .stop, form") ?? near.parentElement : main;
  place.querySelector(":scope > .error")?.remove();
  place[place === main ? "prepend" : "append"](error);
  if (place === main) error.scrollIntoView({ block: "nearest" });
}

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  if (old.hasAttribute("data-own")) return;
  const [value, checked] = [fresh.value, fresh.checked];
  for (const { name } of [...old.attributes]) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const typed = unsaved.has(old) || refused.has(old) ? old.value : null;
  const byId = new Map([...old.children].filter((each) => each.id).map((each) => [each.id, each]));
  const wanted = new Set([...fresh.children].map((each) => each.id));
  for (const [id, each] of byId) if (!wanted.has(id)) each.remove();
  let at = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let twin = child.id ? byId.get(child.id) : at?.id ? null : at;
    if (twin?.nodeName !== child.nodeName) twin = null;
    if (!twin) {
      old.insertBefore(child, at);
      continue;
    }
    while (at && at !== twin) at = dropped(at);
    if (at) at = at.nextSibling;
    else old.append(twin);
    morph(twin, child);
  }
  while (at) at = dropped(at);
  if (old.matches("input:not([type=file], [type=search]), select")) {
    if (old.value !== (typed ?? value)) old.value = typed ?? value;
    if (old.matches("input")) old.checked = checked;
  }
}

function dropped(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
  let response, page;
  try {
    response = await fetch(location.href);
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    if (mine === turn) complain(GONE);
    return;
  }
  if (mine !== turn || nSaving) return;
  const fresh = page.querySelector("main");
  if (!fresh) return complain(GONE);
  if (response.redirected) return location.replace(response.url);
  const isBusy = response.status === 202;
  if (!isBusy && main.hasAttribute("data-waiting")) return location.reload();
  document.body.classList.toggle("busy", isBusy);
  if (isBusy && !main.hasAttribute("data-waiting")) {
    say(`Saved. ${fresh.querySelector("h1").textContent}`);
  } else {
    const focused = document.activeElement;
    morph(main, fresh);
    document.title = page.title;
    if (!focused.isConnected) main.focus({ preventScroll: true });
    for (const [control, reason] of refused) control.isConnected ? complain(reason, control) : refused.delete(control);
    say(refused.size ? "One change was not saved." : "Your choices are saved.");
  }
  if (isBusy || main.hasAttribute("data-poll")) timer = setTimeout(refresh, 50); // The server waits for news.
}

function save(control) {
  let { value } = control;
  let how = control.dataset.how ?? "set";
  if (how === "switch") [how, value] = ["set", control.checked];
  else if (control.type === "checkbox") how = control.checked ? "add" : "remove";
  else if (control.matches("input")) value = value.trim() && (control.dataset.prefix ?? "") + value.trim();
  unsaved.delete(control);
  refused.delete(control);
  turn += 1; // A page that is on its way does not have this change.
  const to = control.closest("[data-to]").dataset.to;
  const body = new URLSearchParams({ name: control.name, value, how });
  const send = async () => {
    const keepalive = `${body}`.length < 60000; // A browser refuses more than 64 kB of these.
    const response = await fetch(to, { method: "POST", body, keepalive, headers: { "X-Live": "1" } }).catch(() => null);
    const problem = response?.ok ? "" : (await response?.text()) ?? GONE;
    nSaving -= 1;
    if (problem) {
      say("One change was not saved.");
      refused.set(control, problem);
      complain(problem, control);
    }
    if (!nSaving && problem !== GONE) refresh();
    return !problem;
  };
  say("Saving…");
  saving = nSaving++ ? saving.then(send) : send();
}

/** Runs the action once every change has been saved, and not if one was refused. */
function afterSaving(event, action) {
  for (const control of unsaved) save(control);
  if (!nSaving) return;
  event.preventDefault();
  saving.then((isSaved) => isSaved && action());
}

const isSetting = (each) => each.name && !each.form && each.closest("[data-to]");

function search(control) {
  const address = new URL(location);
  address.searchParams.set(control.dataset.query, control.value);
  address.searchParams.delete("page");
  history.replaceState(null, "", address);
  clearTimeout(timer);
  timer = setTimeout(refresh, 120);
}

function upload(form, files) {
  const most = form.dataset.most;
  if ([...files].reduce((sum, file) => sum + file.size, 0) >= most * 1e9 - 1e6) {
    return complain(`That is too much at once. The limit is ${most} GB.`, form);
  }
  form.elements.files.files = files;
  form.querySelector("b").textContent = "Copying…";
  form.requestSubmit();
}

main.addEventListener("input", ({ target, inputType }) => {
  if (target.dataset.query) return search(target);
  if (!isSetting(target) || target.matches("[type=checkbox], [type=radio]")) return;
  unsaved.add(target);
  if (target.list && (inputType ?? "insertReplacementText") === "insertReplacementText") save(target);
});
main.addEventListener("change", ({ target, timeStamp }) => {
  if (target.type === "file") return target.files.length && upload(target.form, target.files);
  // Keys that walk through a closed list choose nothing, until Enter or Tab.
  if (!isSetting(target) || (target.matches("select") && timeStamp - lastKey < 50)) return;
  if (!target.list || unsaved.has(target)) save(target);
});
main.addEventListener("keydown", ({ target, key, timeStamp }) => {
  if (key === "Escape") target.closest(".confirm")?.removeAttribute("open");
  if (key !== "Enter") lastKey = timeStamp;
  else if (unsaved.has(target) && target.matches("select")) save(target);
});
main.addEventListener("focusout", ({ target }) => unsaved.has(target) && save(target));
addEventListener("beforeunload", () => unsaved.forEach((each) => save(each)));

document.addEventListener("click", (event) => {
  const [button, link] = ["button[data-how]", "a[href]"].map((each) => event.target.closest(each));
  for (const each of main.querySelectorAll(".confirm[open]")) each.open = each.contains(event.target);
  if (button && event.detail < 2) save(button); // A second click would answer the next question.
  if (link && !event.ctrlKey && !event.metaKey) afterSaving(event, () => location.assign(link.href));
});
document.addEventListener("submit", (event) => afterSaving(event, () => event.target.submit()));

for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault(); // Or the browser would leave the app, to show the file.
    const form = document.getElementById("drop");
    form?.classList.toggle("over", kind === "dragover");
    if (form && kind === "drop") upload(form, event.dataTransfer.files);
  });
}

// The table keeps its search and its page while a variable is open.
if (document.getElementById("tools")) addEventListener("pagehide", () => sessionStorage.setItem(location.pathname, location.search));
main.addEventListener("click", ({ target }) => {
  if (target.matches("a[data-back]")) target.search = sessionStorage.getItem(target.pathname) ?? "";
});

// Another tab may have changed the study.
const isLive = () => main.dataset.to && !main.querySelector("iframe, .error");
addEventListener("pageshow", ({ persisted }) => persisted && isLive() && refresh());
document.addEventListener("visibilitychange", () => !document.hidden && isLive() && refresh());
if (main.hasAttribute("data-poll")) refresh();
