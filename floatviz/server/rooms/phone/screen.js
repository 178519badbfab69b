// Painting the phone's page. All text goes in as text, never as markup.

const byId = (id) => document.getElementById(id);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

// A browser would break 3.9e-7 at its hyphen. The split leaves each such place at an odd index.
const unbroken = (text) => text.split(/([\d…]e-\d+)/).map((part, index) => (index % 2 ? make("span", { className: "whole" }, part) : part));
const styled = (spans) => spans.flatMap(([style, text]) => (style ? make(style, {}, unbroken(text)) : unbroken(text)));
const paragraphs = (all, className = "") => all.map((spans) => make("p", { className }, styled(spans)));
const linkTo = ({ href }, words) => make("a", { className: "button", href, target: "_blank" }, words);

// Returns whether anything changed. What has not is left alone, so that no tap or focus is lost.
function fill(id, ...children) {
  const [old, fresh] = [byId(id), make("div", {}, ...children)];
  if (old.innerHTML === fresh.innerHTML) return false;
  old.replaceChildren(...fresh.childNodes);
  return true;
}

function showDoor(message = "") {
  byId("door").hidden = false;
  byId("inside").hidden = byId("room").hidden = true;
  fill("notice", message);
}

// `votes` are those that the server has counted, by round. `chosen` may still be on its way.
function showScreen(code, screen, votes, chosen) {
  byId("door").hidden = true;
  byId("inside").hidden = byId("room").hidden = false;
  fill("room-code", code);
  if (fill("asked", asked(screen, votes))) scrollTo(0, 0);
  const mine = screen.round ? chosen : votes.filter(Boolean).pop();
  showVerdict(screen, votes, mine);
  showChoices(screen, mine);
  fill("receipt", receipt(screen, votes, chosen));
  const { link, explanation = [] } = screen.reveal ?? {};
  fill("after", link && linkTo(link, `Try the experiment in ${link.title}`), paragraphs(explanation));
  const sent = screen.sent && [make("p", {}, "The presenter sent a link."), linkTo(screen.sent, `Open ${screen.sent.title}`)];
  if (fill("sent", sent) && !screen.round) byId("sent").scrollIntoView({ block: "nearest" });
}

function asked(screen, votes) {
  if (!screen.lesson.length) return [make("h1", {}, "You are in"), make("p", {}, "The first question will appear here.")];
  const isSlide = !screen.question.length;
  const title = isSlide ? screen.heading : screen.question;
  const heading = make("h1", {}, title.length ? styled(title) : "Look at the screen");
  const context = [
    ...paragraphs(screen.intro, isSlide ? "" : "muted"),
    ...screen.listings.map((text) => make("pre", {}, text)),
    screen.hasPicture && make("p", { className: "muted" }, "The picture is on the presenter’s screen."),
  ];
  const lesson = make("p", { className: "muted" }, make("b", {}, styled(screen.lesson)), votes.length > 1 && ` · Round ${votes.length}`);
  if (isSlide) return [lesson, heading, ...context];
  return screen.reveal ? [lesson, heading] : [lesson, ...context, heading];
}

function showVerdict({ reveal, choices }, votes, mine) {
  const [className, words] = reveal && choices.A ? verdict(reveal, votes, mine) : ["", ""];
  byId("verdict").className = className;
  fill("verdict", words);
}

function verdict({ answer, link }, votes, mine) {
  if (!mine) return ["", answer ? `You did not vote. The answer is ${answer}.` : "You did not vote."];
  const when = votes[votes.length - 1] ? "" : ` in round ${votes.lastIndexOf(mine) + 1}`;
  const unjudged = link ? "Read the answer off the experiment." : "This question has no set answer.";
  if (!answer) return ["", `You chose ${mine}${when}. ${unjudged}`];
  if (mine === answer) return ["right", `✓ Right: you chose ${mine}${when}.`];
  return ["wrong", `✗ Wrong: you chose ${mine}${when}, and the answer is ${answer}.`];
}

function showChoices({ choices, round, reveal }, mine) {
  const total = Object.values(reveal?.counts ?? {}).reduce((sum, count) => sum + count, 0);
  const buttons = Object.entries(choices).map(([letter, spans]) => {
    const share = total ? `${Math.round((100 * reveal.counts[letter]) / total)}%` : "";
    const isRight = letter === reveal?.answer;
    const remark = [isRight && "✓ right", letter === mine && "your vote", share].filter(Boolean).join(" · ");
    const button = make("button", { className: "choice", value: letter, disabled: !round },
      make("b", {}, letter), " ", make("span", {}, styled(spans)), " ", reveal && make("small", {}, remark));
    button.setAttribute("aria-pressed", letter === mine);
    if (share) button.style.setProperty("--share", share);
    if (isRight) button.classList.add("right");
    else if (reveal?.answer && letter === mine) button.classList.add("wrong");
    return button;
  });
  const focused = byId("choices").querySelector(":focus")?.value;
  if (fill("choices", buttons)) buttons.find((button) => button.value === focused)?.focus();
}

function receipt({ question, choices, round, reveal }, votes, chosen) {
  if (reveal || !question.length) return "";
  if (!choices.A) return "Think it over. This question has no vote.";
  if (!round) return "Voting has closed.";
  if (!chosen) return votes.length > 1 ? "Tap to vote again." : "Tap an answer to vote.";
  if (chosen !== votes[votes.length - 1]) return `Sending your vote for ${chosen}…`;
  return `Your vote for ${chosen} is counted. You can change it until the reveal.`;
}
