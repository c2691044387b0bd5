// The top bar keeps the study and the agent between the pages that are about one agent.
(() => {
  const ABOUT_AN_AGENT = ["/", "/verify", "/compare", "/report"];

  function aim({ target }) {
    const link = target.closest?.(".bar nav a");
    if (![location, link].every((each) => ABOUT_AN_AGENT.includes(each?.pathname))) return;
    // A report is on the whole view. The other pages have a domain of their own.
    const whole = link.pathname === "/report" && ["/", "/report"].includes(location.pathname);
    const fields = [...new URLSearchParams(location.search)];
    const kept = fields.filter(([name]) => whole || ["study", "agent"].includes(name));
    link.search = new URLSearchParams(kept);
  }

  for (const event of ["pointerdown", "focusin", "click"]) document.addEventListener(event, aim);
})();
