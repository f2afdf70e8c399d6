"""The rules and word lists of Chinese, in simplified characters."""
