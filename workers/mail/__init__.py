"""The mail services. Tools, pages and jobs all call these, so they cannot disagree."""
