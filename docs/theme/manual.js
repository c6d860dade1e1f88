// A bar in a table's code has to be escaped. GitHub then drops the backslash; Python-Markdown keeps it.
for (const code of document.querySelectorAll("td code")) {
  code.textContent = code.textContent.replaceAll("\\|", "|");
}
