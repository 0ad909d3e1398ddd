"""The part of the JavaScript probe that runs outside Node. The rest is in probe/javascript."""
