"""The services that read mail. Tools, pages and jobs all call these, so they cannot disagree."""
