"""Speed and memory, side by side with what a skilled user would write without forgecore."""
