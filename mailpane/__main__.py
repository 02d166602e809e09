from mailpane.cli import main

main()
