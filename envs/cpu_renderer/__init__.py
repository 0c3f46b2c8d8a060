"""Colour and depth of plainly coloured scenes, with no Vulkan. Importing any module here loads numba or SAPIEN."""
