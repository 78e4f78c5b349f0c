from . import FILES

for path, content in FILES.items():
    text = content()
    path.write_text(text)
