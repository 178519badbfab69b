// In Formula's boxes, Enter sends what is complete on one line. After a statement, it starts the next.

const STATEMENT = /\n|[;:{#]|(^|[^=!<>])=(?!=)/;

document.addEventListener("keydown", (event) => {
  const box = event.target;
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  const isExpression = box.matches?.(".st-key-formula-f textarea") && !STATEMENT.test(box.value);
  if (!isExpression && !box.matches?.(".st-key-formula-vars textarea")) return;
  event.preventDefault();
  box.blur(); // which sends its text
  box.focus();
});
