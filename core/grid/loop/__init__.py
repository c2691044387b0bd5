"""The defender and the grid together: does the loop settle, hunt or leave the band?"""
