from captcha_pipeline_cli.main import main

main()
