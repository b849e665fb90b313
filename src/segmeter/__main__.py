from segmeter.cli import main

main()
